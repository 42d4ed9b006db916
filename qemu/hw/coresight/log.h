/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The logs that all the CoreSight devices of a machine share */

#ifndef HW_CORESIGHT_LOG_H
#define HW_CORESIGHT_LOG_H

/* Either path may be NULL, for no such log. */
bool coresight_open_logs(const char *violations, const char *accesses,
                         Error **errp);

#endif
