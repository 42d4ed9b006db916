// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping one user's trace out of another's sink
 *
 * Trace does not keep to its path. It leaves a replicator by every open output,
 * and parts that have no registers are always open:
 *
 *   etm0 -> static replicator -> etr0
 *                  |
 *                  v
 *   etm1 ->  static funnel    -> etr1
 *
 * Here the paths from etm0 to etr0 and from etm1 to etr1 have no device in
 * common, yet etr1 gets both streams. So each path has a spill: its own devices
 * and those that its trace reaches from them unasked. Two paths meet if the
 * spill of either has a device of the other.
 */

#include <linux/coresight.h>
#include <linux/list.h>
#include <linux/overflow.h>
#include <linux/slab.h>

#include "coresight-graph.h"
#include "coresight-isolate.h"
#include "coresight-priv.h"

/* The path does not hold those that are not on it, so only compare them. */
struct coresight_spill {
	int count;
	struct coresight_device *devices[] __counted_by(count);
};

static bool coresight_is_programmable(struct coresight_device *csdev,
				      enum coresight_dev_subtype_link subtype)
{
	return csdev->type == CORESIGHT_DEV_TYPE_LINK &&
	       csdev->subtype.link_subtype == subtype && csdev->access.io_mem;
}

static bool coresight_always_open(struct coresight_connection *conn)
{
	return conn->src_dev->type != CORESIGHT_DEV_TYPE_LINKSINK &&
	       !coresight_is_programmable(conn->src_dev,
					  CORESIGHT_DEV_SUBTYPE_LINK_SPLIT) &&
	       !coresight_is_programmable(conn->dest_dev,
					  CORESIGHT_DEV_SUBTYPE_LINK_MERG);
}

/**
 * coresight_isolate_survey() - work out where a new path's trace spills
 * @path: The path. Its spill is to be freed with kfree().
 *
 * Context: The graph's lock must be held.
 * Return: 0, or -ENOMEM.
 */
int coresight_isolate_survey(struct coresight_path *path)
{
	struct coresight_device *source = coresight_get_source(path), *csdev;
	struct coresight_walk walk;
	struct coresight_node *nd;
	int count = 0;

	coresight_walk_start(&walk, &coresight_graph, source,
			     CORESIGHT_BREADTH_FIRST);
	walk.only = coresight_always_open;
	walk.own_sink = NULL;
	list_for_each_entry(nd, &path->path_list, link) {
		coresight_walk_include(&walk, nd->csdev);
		count++;
	}
	while (coresight_walk_next(&walk))
		count++;

	path->spill = kmalloc_flex(*path->spill, devices, count);
	if (!path->spill)
		return -ENOMEM;

	path->spill->count = count;
	for (csdev = source; csdev; csdev = csdev->vertex.queued)
		path->spill->devices[--count] = csdev;

	return 0;
}

/* The last device on @path that gets the trace of @other */
static struct coresight_node *coresight_meet(struct coresight_path *path,
					     struct coresight_path *other)
{
	struct coresight_node *nd;
	int i;

	list_for_each_entry_reverse(nd, &path->path_list, link) {
		for (i = 0; i < other->spill->count; i++) {
			if (other->spill->devices[i] == nd->csdev)
				return nd;
		}
	}

	return NULL;
}

/**
 * coresight_isolate_possible() - can two paths be enabled, and stay apart?
 * @a: One path.
 * @b: The other.
 *
 * Context: Any.
 * Return: Whether each sink would get only its own path's trace.
 */
bool coresight_isolate_possible(struct coresight_path *a,
				struct coresight_path *b)
{
	return !coresight_meet(a, b) && !coresight_meet(b, a);
}
