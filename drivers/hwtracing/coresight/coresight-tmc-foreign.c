// SPDX-License-Identifier: GPL-2.0
/*
 * A TMC that something else has left running
 *
 * Firmware, an earlier kernel or a debugger that sets no claim tag may have
 * started it, and it may hold the trace of a crash. To start a session would
 * destroy that, and any user can start one. So it counts as busy until whoever
 * may read its trace does so.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/minmax.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#include "coresight-priv.h"
#include "coresight-tmc.h"

/* Keep a TMC that probe found running from losing its trace. */
void tmc_hold_power(struct tmc_drvdata *drvdata)
{
	pm_runtime_get_noresume(drvdata->csdev->dev.parent);
	atomic_set(&drvdata->holds_power, 1);
}

/* Undo that, if it was done. The caller is using the TMC, or removing it. */
void tmc_release_power(struct tmc_drvdata *drvdata)
{
	if (atomic_xchg(&drvdata->holds_power, 0))
		pm_runtime_put_noidle(drvdata->csdev->dev.parent);
}

/**
 * tmc_claim() - coresight_claim_device(), unless the TMC is running already
 * @drvdata: A TMC that this driver has not enabled.
 *
 * Return: 0, or -EBUSY.
 */
int tmc_claim(struct tmc_drvdata *drvdata)
{
	if (tmc_is_enabled(drvdata))
		return -EBUSY;

	/* Whatever started it may have stopped it since. */
	tmc_release_power(drvdata);
	return coresight_claim_device(drvdata->csdev);
}

/* Takes *@buf, if it has something to put there. */
static int tmc_stop_foreign(struct tmc_drvdata *drvdata, char **buf)
{
	struct coresight_device *csdev = drvdata->csdev;
	int ret;

	guard(raw_spinlock_irqsave)(&drvdata->spinlock);
	if (coresight_get_mode(csdev) != CS_MODE_DISABLED || drvdata->reading ||
	    !tmc_is_enabled(drvdata))
		return 0;

	/* Unread trace of our own comes first. */
	if (*buf ? !!drvdata->buf : !!drvdata->sysfs_buf)
		return 0;

	ret = coresight_claim_device(csdev);
	if (ret)
		return ret;

	CS_UNLOCK(drvdata->base);
	tmc_flush_and_stop(drvdata);
	if (*buf && readl_relaxed(drvdata->base + TMC_MODE) == TMC_MODE_CIRCULAR_BUFFER) {
		swap(drvdata->buf, *buf);
		tmc_etb_dump_hw(drvdata);
	} else {
		ret = -ENODATA;
	}
	tmc_disable_hw(drvdata);
	CS_LOCK(drvdata->base);

	coresight_disclaim_device(csdev);
	tmc_release_power(drvdata);
	return ret;
}

/**
 * tmc_take_over() - stop such a TMC, as its device file is opened
 * @drvdata: Any TMC.
 *
 * Context: Sleeps.
 * Return: 0 if the open can go on. -ENODATA if the TMC was stopped, but has no
 * trace to give: a link keeps none, and an ETR's is in memory that is not ours.
 */
int tmc_take_over(struct tmc_drvdata *drvdata)
{
	struct device *dev = drvdata->csdev->dev.parent;
	char *buf = NULL;
	int ret;

	if (drvdata->config_type != TMC_CONFIG_TYPE_ETR) {
		buf = kzalloc(drvdata->size, GFP_KERNEL);
		if (!buf)
			return -ENOMEM;
	}

	pm_runtime_get_sync(dev);
	ret = tmc_stop_foreign(drvdata, &buf);
	pm_runtime_put(dev);
	kfree(buf);

	return ret;
}
