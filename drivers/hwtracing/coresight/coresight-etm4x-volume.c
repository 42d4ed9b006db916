// SPDX-License-Identifier: GPL-2.0
/*
 * How much trace an ETMv4 makes, and what it does when the bus cannot take it
 *
 * Reference: Arm IHI 0064, TRCSTALLCTLR.
 */

#include <linux/bitfield.h>
#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/device.h>
#include <linux/kstrtox.h>
#include <linux/perf/arm_pmu.h>
#include <linux/perf_event.h>
#include <linux/sysfs.h>

#include "coresight-etm-perf.h"
#include "coresight-etm4x.h"

#define TRCSTALLCTLR_LEVEL	GENMASK(3, 0)
#define TRCSTALLCTLR_DEFINED	(TRCSTALLCTLR_LEVEL | GENMASK(13, 8))

/* The register can be there in a system that has no wire to stall the CPU. */
static bool etm4_can_stall(struct etmv4_drvdata *drvdata, u32 stall_ctrl)
{
	if (stall_ctrl && !(drvdata->stallctl && drvdata->sysstall))
		return false;

	return !(stall_ctrl & TRCSTALLCTLR_NOOVERFLOW) || drvdata->nooverflow;
}

/**
 * etm4_perf_stall_ctrl() - work out TRCSTALLCTLR for a perf event
 * @event: The event.
 *
 * Context: Any.
 * Return: The register's value.
 */
u32 etm4_perf_stall_ctrl(struct perf_event *event)
{
	u32 level = ATTR_CFG_GET_FLD(&event->attr, stall);
	u32 stall_ctrl = FIELD_PREP(TRCSTALLCTLR_LEVEL, level);

	if (level)
		stall_ctrl |= TRCSTALLCTLR_ISTALL;
	if (ATTR_CFG_GET_FLD(&event->attr, nooverflow))
		stall_ctrl |= TRCSTALLCTLR_NOOVERFLOW;

	return stall_ctrl;
}

/**
 * etm4_check_perf() - check that a trace unit can honour an event's terms
 * @csdev: The trace unit.
 * @event: The event.
 *
 * Context: Any.
 * Return: 0, or -EOPNOTSUPP.
 */
int etm4_check_perf(struct coresight_device *csdev, struct perf_event *event)
{
	struct etmv4_drvdata *drvdata = dev_get_drvdata(csdev->dev.parent);

	if (!etm4_can_stall(drvdata, etm4_perf_stall_ctrl(event)))
		return -EOPNOTSUPP;

	return 0;
}

static ssize_t stall_ctrl_show(struct device *dev,
			       struct device_attribute *attr, char *buf)
{
	struct etmv4_drvdata *drvdata = dev_get_drvdata(dev->parent);

	return sysfs_emit(buf, "0x%x\n", drvdata->config.stall_ctrl);
}

static ssize_t stall_ctrl_store(struct device *dev,
				struct device_attribute *attr,
				const char *buf, size_t size)
{
	struct etmv4_drvdata *drvdata = dev_get_drvdata(dev->parent);
	struct etmv4_config *config = &drvdata->config;
	u32 val;

	if (kstrtou32(buf, 16, &val) || (val & ~TRCSTALLCTLR_DEFINED))
		return -EINVAL;
	if (!etm4_can_stall(drvdata, val))
		return -EOPNOTSUPP;

	guard(etm4_config)(drvdata);
	config->stall_ctrl = val;

	/* The mode file has three of these bits, and sets them when written. */
	config->mode &= ~(ETM_MODE_ISTALL_EN | ETM_MODE_INSTPRIO |
			  ETM_MODE_NOOVERFLOW);
	if (val & TRCSTALLCTLR_ISTALL)
		config->mode |= ETM_MODE_ISTALL_EN;
	if (val & TRCSTALLCTLR_INSTPRIORITY)
		config->mode |= ETM_MODE_INSTPRIO;
	if (val & TRCSTALLCTLR_NOOVERFLOW)
		config->mode |= ETM_MODE_NOOVERFLOW;

	return size;
}
static DEVICE_ATTR_RW(stall_ctrl);

static ssize_t cyc_threshold_min_show(struct device *dev,
				      struct device_attribute *attr, char *buf)
{
	struct etmv4_drvdata *drvdata = dev_get_drvdata(dev->parent);

	return sysfs_emit(buf, "0x%x\n", drvdata->ccitmin);
}
static DEVICE_ATTR_RO(cyc_threshold_min);

static struct attribute *etm4_volume_attrs[] = {
	&dev_attr_cyc_threshold_min.attr,
	&dev_attr_stall_ctrl.attr,
	NULL
};

const struct attribute_group etm4_volume_group = {
	.attrs = etm4_volume_attrs,
};
