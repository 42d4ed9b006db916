// SPDX-License-Identifier: GPL-2.0
/*
 * The sysfs files that say which sink a source would get, why, and who is
 * using it. None of them reads a register or takes coresight_mutex.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/device.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "coresight-graph.h"
#include "coresight-priv.h"
#include "coresight-select.h"
#include "coresight-usage.h"

static const char *coresight_rank(struct device *dev, struct list_head *sinks)
{
	return coresight_select_rank(&coresight_graph, to_coresight_device(dev),
				     CS_MODE_PERF, sinks);
}

static ssize_t coresight_emit_name(char *buf, struct coresight_device *csdev)
{
	return sysfs_emit(buf, "%s\n", csdev ? dev_name(&csdev->dev) : "");
}

static ssize_t default_sink_show(struct device *dev,
				 struct device_attribute *attr, char *buf)
{
	struct coresight_device *sink;
	LIST_HEAD(sinks);

	guard(mutex)(&coresight_graph.lock);
	coresight_rank(dev, &sinks);
	sink = list_first_entry_or_null(&sinks, struct coresight_device,
					vertex.rank);

	return coresight_emit_name(buf, sink);
}
static DEVICE_ATTR_RO(default_sink);

static ssize_t default_sink_reason_show(struct device *dev,
					struct device_attribute *attr,
					char *buf)
{
	LIST_HEAD(sinks);

	guard(mutex)(&coresight_graph.lock);
	return sysfs_emit(buf, "%s\n", coresight_rank(dev, &sinks));
}
static DEVICE_ATTR_RO(default_sink_reason);

static ssize_t reachable_sinks_show(struct device *dev,
				    struct device_attribute *attr, char *buf)
{
	struct coresight_device *sink;
	LIST_HEAD(sinks);
	const char *name;
	int len = 0;

	guard(mutex)(&coresight_graph.lock);
	coresight_rank(dev, &sinks);
	coresight_for_each_ranked(sink, &sinks) {
		name = dev_name(&sink->dev);
		if (len + strlen(name) + 2 >= PAGE_SIZE)
			break;
		len += sysfs_emit_at(buf, len, "%s%s", len ? " " : "", name);
	}

	return len + sysfs_emit_at(buf, len, "\n");
}
static DEVICE_ATTR_RO(reachable_sinks);

static ssize_t active_sink_show(struct device *dev,
				struct device_attribute *attr, char *buf)
{
	struct coresight_device *source = to_coresight_device(dev);

	guard(mutex)(&coresight_graph.lock);
	return coresight_emit_name(buf, coresight_usage_sink(source));
}
static DEVICE_ATTR_RO(active_sink);

static struct attribute *coresight_select_source_attrs[] = {
	&dev_attr_default_sink.attr,
	&dev_attr_default_sink_reason.attr,
	&dev_attr_reachable_sinks.attr,
	&dev_attr_active_sink.attr,
	NULL
};

const struct attribute_group coresight_select_source_group = {
	.attrs = coresight_select_source_attrs,
};

static ssize_t sink_type_show(struct device *dev,
			      struct device_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[CORESIGHT_DEV_SUBTYPE_SINK_BUFFER] = "buffer",
		[CORESIGHT_DEV_SUBTYPE_SINK_SYSMEM] = "sysmem",
		[CORESIGHT_DEV_SUBTYPE_SINK_PERCPU_SYSMEM] = "per-cpu",
	};
	struct coresight_device *sink = to_coresight_device(dev);

	return sysfs_emit(buf, "%s\n", names[sink->subtype.sink_subtype]);
}
static DEVICE_ATTR_RO(sink_type);

static ssize_t sink_size_show(struct device *dev,
			      struct device_attribute *attr, char *buf)
{
	struct coresight_device *sink = to_coresight_device(dev);
	const struct coresight_ops_sink *ops = sink_ops(sink);

	return sysfs_emit(buf, "%zu\n", ops->size ? ops->size(sink) : 0);
}
static DEVICE_ATTR_RO(sink_size);

static ssize_t sink_user_show(struct device *dev,
			      struct device_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[CORESIGHT_USER_NONE] = "none",
		[CORESIGHT_USER_SYSFS] = "sysfs",
		[CORESIGHT_USER_PERF] = "perf",
		[CORESIGHT_USER_LINK] = "link",
	};
	struct coresight_device *sink = to_coresight_device(dev);
	pid_t owner;

	return sysfs_emit(buf, "%s\n", names[coresight_usage_user(sink, &owner)]);
}
static DEVICE_ATTR_RO(sink_user);

static ssize_t sink_owner_show(struct device *dev,
			       struct device_attribute *attr, char *buf)
{
	pid_t owner;

	coresight_usage_user(to_coresight_device(dev), &owner);
	return sysfs_emit(buf, "%d\n", owner);
}
static DEVICE_ATTR_ADMIN_RO(sink_owner);

static struct attribute *coresight_select_sink_attrs[] = {
	&dev_attr_sink_type.attr,
	&dev_attr_sink_size.attr,
	&dev_attr_sink_user.attr,
	&dev_attr_sink_owner.attr,
	NULL
};

static umode_t coresight_select_sink_visible(struct kobject *kobj,
					     struct attribute *attr, int n)
{
	struct coresight_device *sink = to_coresight_device(kobj_to_dev(kobj));

	return coresight_is_candidate(sink) ? attr->mode : 0;
}

const struct attribute_group coresight_select_sink_group = {
	.attrs = coresight_select_sink_attrs,
	.is_visible = coresight_select_sink_visible,
};

static ssize_t generation_show(const struct bus_type *bus, char *buf)
{
	guard(mutex)(&coresight_graph.lock);
	return sysfs_emit(buf, "%llu\n", coresight_graph.generation);
}
static BUS_ATTR_RO(generation);

static struct attribute *coresight_bus_attrs[] = {
	&bus_attr_generation.attr,
	NULL
};

static const struct attribute_group coresight_bus_group = {
	.attrs = coresight_bus_attrs,
};

const struct attribute_group *coresight_bus_groups[] = {
	&coresight_bus_group,
	NULL
};
