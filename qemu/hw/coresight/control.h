/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Set the models' faults, and read their counters, by name */

#ifndef HW_CORESIGHT_CONTROL_H
#define HW_CORESIGHT_CONTROL_H

#include "chardev/char-fe.h"

typedef struct CoreSightControl {
    GPtrArray *devices;             /* of CoreSightDevice */
    CharBackend chardev;
    GString *line;
} CoreSightControl;

/* Carry out @faults, which may be NULL, then serve the chardev, if any. */
bool coresight_control_start(CoreSightControl *control, const char *faults,
                             Error **errp);

#endif
