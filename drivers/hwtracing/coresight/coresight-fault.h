/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reporting a device that did not do as it was told
 */

#ifndef _CORESIGHT_FAULT_H
#define _CORESIGHT_FAULT_H

#include <linux/coresight.h>
#include <linux/types.h>

/**
 * struct coresight_reg - a register to show in a report
 * @name:	Its name. NULL ends a list.
 * @offset:	Its offset. Reading it must have no effect.
 */
struct coresight_reg {
	const char *name;
	u32 offset;
};

#define CORESIGHT_REG(reg)	{ #reg, reg }

/* Wait for a bit of a register to have a value, and report it if it does not. */
#define coresight_wait(csdev, reg, bit, value) \
	__coresight_wait(csdev, #reg, reg, bit, value, NULL)

int coresight_poll(struct coresight_device *csdev, const char *name,
		   u32 offset, int bit, int value, coresight_timeout_cb_t cb);

/* A context switch waits seven times, for bits that are mostly there already. */
static __always_inline int
__coresight_wait(struct coresight_device *csdev, const char *name, u32 offset,
		 int bit, int value, coresight_timeout_cb_t cb)
{
	if (!cb && (csdev_access_read32(&csdev->access, offset) >> bit & 1) == value)
		return 0;

	return coresight_poll(csdev, name, offset, bit, value, cb);
}

void coresight_fault(struct coresight_device *csdev, const char *what,
		     const char *name, u32 seen, int bit, int wanted);
void coresight_fault_exit(void);

#endif
