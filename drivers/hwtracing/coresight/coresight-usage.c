// SPDX-License-Identifier: GPL-2.0
/*
 * Who is using which path
 *
 * A path is claimed for as long as its user may want it: by perf from when the
 * AUX area is mapped, and by sysfs from when it is enabled, until it is released.
 * perf enables a task's path only while the task runs, but its claim stays.
 * A claim that would disturb an earlier one is refused, and may be tried again.
 *
 * An enabled path is also listed, unless it leads to a per-CPU sink. That touches
 * nothing that is shared, so a context switch need take no global lock.
 */

#include <linux/bitmap.h>
#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/export.h>
#include <linux/list.h>
#include <linux/lockdep.h>
#include <linux/pid.h>
#include <linux/preempt.h>
#include <linux/spinlock.h>

#include "coresight-graph.h"
#include "coresight-isolate.h"
#include "coresight-owner.h"
#include "coresight-priv.h"
#include "coresight-trace-id.h"
#include "coresight-usage.h"

/*
 * Protects the next three, and each connection's nr_paths and blocked_ids. perf
 * takes it from the scheduler. A replicator's own lock nests inside.
 */
static DEFINE_RAW_SPINLOCK(coresight_usage_lock);
static LIST_HEAD(coresight_usage_claims);
static LIST_HEAD(coresight_usage_paths);
/* If clear, all the claims have one owner. */
static bool coresight_usage_mixed;

/* Spares the usual case, a single user, from looking at each path. */
static bool coresight_usage_alone(struct coresight_path *path)
{
	struct coresight_path *first;

	first = list_first_entry_or_null(&coresight_usage_claims,
					 struct coresight_path, claim);

	return !first || (!coresight_usage_mixed && first->owner == path->owner);
}

/* With no funnel on it, no other source can send trace this way. */
static bool coresight_usage_private(struct coresight_path *path)
{
	struct coresight_node *nd;

	list_for_each_entry(nd, &path->path_list, link) {
		if (nd->csdev->type == CORESIGHT_DEV_TYPE_LINK &&
		    nd->csdev->subtype.link_subtype == CORESIGHT_DEV_SUBTYPE_LINK_MERG)
			return false;
	}

	return true;
}

static bool coresight_usage_compatible(struct coresight_path *a,
				       struct coresight_path *b)
{
	if (a->owner == b->owner)
		return true;

	/*
	 * Tasks take turns on a CPU, and leave its sink empty. But if both had a
	 * claim on a shared sink, each would keep the other's other CPUs from it.
	 */
	if (coresight_get_source(a) == coresight_get_source(b))
		return a->owner && b->owner &&
		       (coresight_usage_private(a) || coresight_usage_private(b));

	return coresight_is_percpu_sink(coresight_get_sink(a)) ||
	       coresight_is_percpu_sink(coresight_get_sink(b)) ||
	       coresight_isolate_possible(a, b);
}

static bool coresight_usage_clashes(struct coresight_path *path)
{
	struct coresight_path *other;

	if (coresight_usage_alone(path))
		return false;

	list_for_each_entry(other, &coresight_usage_claims, claim) {
		if (!coresight_usage_compatible(path, other))
			return true;
	}

	return false;
}

static void coresight_usage_separate(struct coresight_path *path)
{
	struct coresight_path *other;

	list_for_each_entry(other, &coresight_usage_paths, usage) {
		if (other->owner != path->owner) {
			coresight_isolate_from(path, other);
			coresight_isolate_from(other, path);
		}
	}
}

/**
 * coresight_usage_check() - ask whether a path is free, without claiming it
 * @path: The path.
 *
 * Context: Any but NMI.
 * Return: 0, or -EBUSY if another owner's claim is in its way.
 */
int coresight_usage_check(struct coresight_path *path)
{
	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	return coresight_usage_clashes(path) ? -EBUSY : 0;
}

/**
 * coresight_usage_claim() - claim a path until it is released
 * @path: The path, which may be claimed already.
 *
 * Context: Any but NMI. Calls for one path must not overlap.
 * Return: 0, or -EBUSY if another owner's claim is in its way.
 */
int coresight_usage_claim(struct coresight_path *path)
{
	if (path->claimed)
		return 0;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	if (coresight_usage_clashes(path))
		return -EBUSY;

	coresight_usage_mixed = !coresight_usage_alone(path);
	list_add_tail(&path->claim, &coresight_usage_claims);
	path->claimed = true;

	return 0;
}

/**
 * coresight_usage_unclaim() - give up the claim of a path that is being released
 * @path: The path, which need not have one.
 *
 * Context: Any but NMI.
 */
void coresight_usage_unclaim(struct coresight_path *path)
{
	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	if (path->claimed)
		list_del(&path->claim);
}

/**
 * coresight_usage_add() - note that a path is about to be enabled
 * @path: The path.
 *
 * Context: Any but NMI.
 * Return: The result of coresight_usage_claim().
 */
int coresight_usage_add(struct coresight_path *path)
{
	int ret = coresight_usage_claim(path);

	if (ret || coresight_is_percpu_sink(coresight_get_sink(path)))
		return ret;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	coresight_isolate_enter(path);
	if (coresight_usage_mixed)
		coresight_usage_separate(path);

	list_add_tail(&path->usage, &coresight_usage_paths);

	return 0;
}

/**
 * coresight_usage_remove() - note that a path has been disabled
 * @path: The path.
 *
 * Context: Any but NMI.
 */
void coresight_usage_remove(struct coresight_path *path)
{
	if (coresight_is_percpu_sink(coresight_get_sink(path)))
		return;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	list_del(&path->usage);
	coresight_isolate_leave(path);
}

static void coresight_usage_rival_ids(struct coresight_path *path, unsigned long *ids)
{
	struct coresight_path *other;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	if (coresight_usage_alone(path))
		return;

	list_for_each_entry(other, &coresight_usage_claims, claim) {
		if (other->owner != path->owner)
			coresight_isolate_rival_ids(path, other, ids);
	}
}

/**
 * coresight_usage_steer_id() - get a CPU a trace ID that can be filtered
 * @path: A new path, which has its owner but no trace ID yet.
 * @id_map: Where its ID comes from, or NULL for sysfs.
 * @avoid: Other IDs that it had better not get, or NULL.
 *
 * Some tools assume that each CPU has its usual ID, so only another owner's claim
 * is a reason for a different one. This is a preference: what counts is whether
 * the path's own claim is granted.
 *
 * Context: Any but NMI.
 */
void coresight_usage_steer_id(struct coresight_path *path,
			      struct coresight_trace_id_map *id_map,
			      const unsigned long *avoid)
{
	struct coresight_device *source = coresight_get_source(path);
	DECLARE_BITMAP(ids, CORESIGHT_TRACE_IDS_MAX) = { };

	if (!coresight_is_percpu_source(source))
		return;

	if (avoid)
		bitmap_copy(ids, avoid, CORESIGHT_TRACE_IDS_MAX);
	coresight_usage_rival_ids(path, ids);
	coresight_trace_id_avoid(source->cpu, id_map, ids);
}

/**
 * coresight_usage_mark() - set fault_serial and fault_cpu in all that is enabled
 * @serial: The value.
 *
 * Context: Any. An NMI may have to mark nothing.
 */
void coresight_usage_mark(unsigned int serial)
{
	struct coresight_device *source;
	struct coresight_path *path;
	struct coresight_node *nd;
	unsigned long flags;

	if (!in_nmi())
		raw_spin_lock_irqsave(&coresight_usage_lock, flags);
	else if (!raw_spin_trylock_irqsave(&coresight_usage_lock, flags))
		return;

	list_for_each_entry(path, &coresight_usage_paths, usage) {
		source = coresight_get_source(path);
		list_for_each_entry(nd, &path->path_list, link) {
			nd->csdev->fault_serial = serial;
			nd->csdev->fault_cpu = coresight_is_percpu_source(source) ?
					       source->cpu : -1;
			if (nd->out && coresight_port_is_open(nd->out))
				nd->out->fault_serial = serial;
		}
	}

	raw_spin_unlock_irqrestore(&coresight_usage_lock, flags);
}

/**
 * coresight_usage_sink() - find the sink that a source feeds now
 * @source: The source.
 *
 * Context: The graph's lock must be held, which keeps the result alive.
 * Return: The sink, or NULL.
 */
struct coresight_device *coresight_usage_sink(struct coresight_device *source)
{
	struct coresight_path *path;

	lockdep_assert_held(&coresight_graph.lock);

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	list_for_each_entry(path, &coresight_usage_paths, usage) {
		if (coresight_get_source(path) == source)
			return coresight_get_sink(path);
	}

	return coresight_get_mode(source) == CS_MODE_PERF ?
	       coresight_graph.own_sink(source) : NULL;
}

/* The earliest claim that includes @csdev */
static struct coresight_path *coresight_usage_find(struct coresight_device *csdev)
{
	struct coresight_path *path;
	struct coresight_node *nd;

	lockdep_assert_held(&coresight_usage_lock);

	list_for_each_entry(path, &coresight_usage_claims, claim) {
		list_for_each_entry(nd, &path->path_list, link) {
			if (nd->csdev == csdev)
				return path;
		}
	}

	return NULL;
}

/**
 * coresight_usage_user() - find who has claimed a sink
 * @sink: The sink.
 * @owner: Set to the process ID of the claim's owner, as the caller sees it. 0 if
 *	   there is none, or it has exited.
 *
 * Context: A task's.
 * Return: The kind of user.
 */
enum coresight_user coresight_usage_user(struct coresight_device *sink,
					 pid_t *owner)
{
	struct coresight_path *path;

	*owner = 0;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	path = coresight_usage_find(sink);
	if (!path)
		return CORESIGHT_USER_NONE;

	if (path->owner && pid_has_task(path->owner->pid, PIDTYPE_TGID))
		*owner = pid_vnr(path->owner->pid);

	if (coresight_get_sink(path) != sink)
		return CORESIGHT_USER_LINK;
	return path->owner ? CORESIGHT_USER_PERF : CORESIGHT_USER_SYSFS;
}

/**
 * coresight_usage_by_perf() - ask whether a recording has claimed a device
 * @csdev: The device.
 *
 * Context: Any but NMI.
 * Return: Whether one has.
 */
bool coresight_usage_by_perf(struct coresight_device *csdev)
{
	struct coresight_path *path;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	path = coresight_usage_find(csdev);

	return path && path->owner;
}
EXPORT_SYMBOL_GPL(coresight_usage_by_perf);
