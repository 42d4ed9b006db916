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
 *
 * Paths that meet can still be kept apart if they last meet at a programmable
 * replicator. Each of its outputs can block trace IDs, in groups of 16. An
 * output blocks only what it has to, as a source may use more IDs than the one
 * that the kernel knows.
 */

#include <linux/bitmap.h>
#include <linux/coresight.h>
#include <linux/list.h>
#include <linux/overflow.h>
#include <linux/slab.h>

#include "coresight-graph.h"
#include "coresight-isolate.h"
#include "coresight-priv.h"

#define ID_GROUP_SIZE	16

/* The path does not hold those that are not on it, so only compare them. */
struct coresight_spill {
	u64 links;
	int count;
	struct coresight_device *devices[] __counted_by(count);
};

static bool coresight_is_programmable(struct coresight_device *csdev,
				      enum coresight_dev_subtype_link subtype)
{
	return csdev->type == CORESIGHT_DEV_TYPE_LINK &&
	       csdev->subtype.link_subtype == subtype && csdev->access.io_mem;
}

static bool coresight_can_filter(struct coresight_device *csdev)
{
	return coresight_is_programmable(csdev, CORESIGHT_DEV_SUBTYPE_LINK_SPLIT) &&
	       link_ops(csdev)->filter;
}

static u8 coresight_id_group(struct coresight_path *path)
{
	return BIT(path->trace_id / ID_GROUP_SIZE);
}

/* Does all of its trace carry path->trace_id? */
static bool coresight_has_one_id(struct coresight_path *path)
{
	struct coresight_device *source = coresight_get_source(path);

	return coresight_is_percpu_source(source) ||
	       coresight_is_software_source(source);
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

	path->spill = kmalloc(struct_size(path->spill, devices, count), GFP_KERNEL);
	if (!path->spill)
		return -ENOMEM;

	path->spill->links = coresight_graph.links;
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
	struct coresight_node *on_a = coresight_meet(a, b);
	struct coresight_node *on_b = coresight_meet(b, a);

	/* The older spill lacks whatever a link that came since has joined to it. */
	if (a->spill->links != b->spill->links)
		return false;

	if (!on_a || !on_b)
		return !on_a && !on_b;

	return on_a->csdev == on_b->csdev && coresight_can_filter(on_a->csdev) &&
	       coresight_get_source(a) != coresight_get_source(b) &&
	       coresight_has_one_id(a) && coresight_has_one_id(b) &&
	       coresight_id_group(a) != coresight_id_group(b);
}

static void coresight_set_blocked(struct coresight_node *nd, u8 groups)
{
	if (nd->out->blocked_ids != groups) {
		WRITE_ONCE(nd->out->blocked_ids, groups);
		link_ops(nd->csdev)->filter(nd->csdev, nd->out);
	}
}

/**
 * coresight_isolate_from() - keep another path's trace out of this one's sink
 * @path: The path to protect.
 * @other: A path for which coresight_isolate_possible() is true.
 *
 * The block lasts while any path uses that output, as some of @other's trace
 * may still be in a FIFO when @other has been disabled.
 *
 * Context: Calls to this and the next two must not overlap.
 */
void coresight_isolate_from(struct coresight_path *path,
			    struct coresight_path *other)
{
	struct coresight_node *nd = coresight_meet(path, other);

	if (nd)
		coresight_set_blocked(nd, nd->out->blocked_ids |
					  coresight_id_group(other));
}

/**
 * coresight_isolate_enter() - let a path's own trace through its replicators
 * @path: The path, which is about to be enabled.
 *
 * Context: See coresight_isolate_from().
 */
void coresight_isolate_enter(struct coresight_path *path)
{
	struct coresight_node *nd;

	list_for_each_entry(nd, &path->path_list, link) {
		if (!coresight_can_filter(nd->csdev))
			continue;

		nd->out->nr_paths++;
		coresight_set_blocked(nd, nd->out->blocked_ids &
					  ~coresight_id_group(path));
	}
}

/**
 * coresight_isolate_leave() - undo coresight_isolate_enter()
 * @path: The path, which has been disabled.
 *
 * Context: See coresight_isolate_from().
 */
void coresight_isolate_leave(struct coresight_path *path)
{
	struct coresight_node *nd;

	list_for_each_entry(nd, &path->path_list, link) {
		if (coresight_can_filter(nd->csdev) && !--nd->out->nr_paths)
			nd->out->blocked_ids = 0;
	}
}

/**
 * coresight_isolate_rival_ids() - find the IDs that a filter would take for another's
 * @path: A new path.
 * @other: Another owner's.
 * @ids: A bitmap, to which they are added. None are, if no filter is of use.
 *
 * Context: Any.
 */
void coresight_isolate_rival_ids(struct coresight_path *path,
				 struct coresight_path *other, unsigned long *ids)
{
	struct coresight_node *nd = coresight_meet(path, other);

	if (nd && coresight_can_filter(nd->csdev))
		bitmap_set(ids, round_down(other->trace_id, ID_GROUP_SIZE), ID_GROUP_SIZE);
}
