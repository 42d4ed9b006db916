/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The base of components whose registers mostly hold what is written */

#ifndef HW_CORESIGHT_PLAIN_H
#define HW_CORESIGHT_PLAIN_H

#include "hw/coresight/coresight.h"
#include "hw/registerfields.h"

#define TYPE_CORESIGHT_PLAIN "coresight-plain"
OBJECT_DECLARE_SIMPLE_TYPE(CoreSightPlain, CORESIGHT_PLAIN)

struct CoreSightPlain {
    CoreSightDevice parent_obj;

    uint32_t regs[0xf00 / 4];       /* all 0 after a reset */
};

static inline uint32_t *coresight_regs(CoreSightDevice *dev)
{
    return container_of(dev, CoreSightPlain, parent_obj)->regs;
}

#endif
