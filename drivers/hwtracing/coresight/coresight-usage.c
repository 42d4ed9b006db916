// SPDX-License-Identifier: GPL-2.0
/*
 * Who is using which path
 *
 * A path is in use from before its first device is enabled until after its last
 * is disabled. Its owner is the process that opened the perf event, or 0 for
 * sysfs.
 *
 * A path to a per-CPU sink touches nothing that is shared. It is not listed,
 * so that a context switch takes no global lock; its sink holds the owner.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/list.h>
#include <linux/lockdep.h>
#include <linux/preempt.h>
#include <linux/spinlock.h>

#include "coresight-graph.h"
#include "coresight-isolate.h"
#include "coresight-priv.h"
#include "coresight-usage.h"

/*
 * Protects the next two, and each connection's nr_paths and blocked_ids. perf
 * takes it from the scheduler. A replicator's own lock nests inside.
 */
static DEFINE_RAW_SPINLOCK(coresight_usage_lock);
static LIST_HEAD(coresight_usage_paths);
/* If clear, all the listed paths have one owner. */
static bool coresight_usage_mixed;

/* Spares the usual case, a single user, from looking at each path. */
static bool coresight_usage_alone(struct coresight_path *path)
{
	struct coresight_path *first;

	first = list_first_entry_or_null(&coresight_usage_paths,
					 struct coresight_path, usage);

	return !first || (!coresight_usage_mixed && first->owner == path->owner);
}

static bool coresight_usage_clashes(struct coresight_path *path)
{
	struct coresight_path *other;

	list_for_each_entry(other, &coresight_usage_paths, usage) {
		if (other->owner != path->owner &&
		    !coresight_isolate_possible(path, other))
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
 * coresight_usage_check() - ask whether a path is free, without taking it
 * @path: The path.
 *
 * Context: Any but NMI.
 * Return: 0, or -EBUSY if another user is in its way at this moment.
 */
int coresight_usage_check(struct coresight_path *path)
{
	if (coresight_get_mode(coresight_get_source(path)) == CS_MODE_SYSFS)
		return -EBUSY;
	if (coresight_is_percpu_sink(coresight_get_sink(path)))
		return 0;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	return coresight_usage_clashes(path) ? -EBUSY : 0;
}

/**
 * coresight_usage_add() - note that a path is about to be enabled
 * @path: The path.
 *
 * Context: Any but NMI.
 * Return: 0, or -EBUSY if its trace would mix with another owner's.
 */
int coresight_usage_add(struct coresight_path *path)
{
	struct coresight_device *sink = coresight_get_sink(path);
	bool alone;

	if (coresight_is_percpu_sink(sink)) {
		/* It would divert the trace of a sysfs session. */
		if (coresight_get_mode(coresight_get_source(path)))
			return -EBUSY;

		WRITE_ONCE(sink->percpu_owner, path->owner);
		return 0;
	}

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	alone = coresight_usage_alone(path);
	if (!alone && coresight_usage_clashes(path))
		return -EBUSY;

	coresight_isolate_enter(path);
	if (!alone)
		coresight_usage_separate(path);

	coresight_usage_mixed = !alone;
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
	struct coresight_device *sink = coresight_get_sink(path);

	if (coresight_is_percpu_sink(sink)) {
		WRITE_ONCE(sink->percpu_owner, 0);
		return;
	}

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	list_del(&path->usage);
	coresight_isolate_leave(path);
}

/**
 * coresight_usage_sysfs_ids() - find the trace IDs that sysfs is using now
 * @ids: A bitmap, to which they are added.
 *
 * Context: Any but NMI.
 */
void coresight_usage_sysfs_ids(unsigned long *ids)
{
	struct coresight_path *path;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	list_for_each_entry(path, &coresight_usage_paths, usage) {
		if (!path->owner)
			__set_bit(path->trace_id, ids);
	}
}

/**
 * coresight_usage_mark() - set fault_serial in all that is in use now
 * @serial: The value.
 *
 * Context: Any. An NMI may have to mark nothing.
 */
void coresight_usage_mark(unsigned int serial)
{
	struct coresight_path *path;
	struct coresight_node *nd;
	unsigned long flags;

	if (!in_nmi())
		raw_spin_lock_irqsave(&coresight_usage_lock, flags);
	else if (!raw_spin_trylock_irqsave(&coresight_usage_lock, flags))
		return;

	list_for_each_entry(path, &coresight_usage_paths, usage) {
		list_for_each_entry(nd, &path->path_list, link) {
			nd->csdev->fault_serial = serial;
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
	struct coresight_device *own = coresight_graph.own_sink(source);
	struct coresight_path *path;

	lockdep_assert_held(&coresight_graph.lock);

	if (own && READ_ONCE(own->percpu_owner))
		return own;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	list_for_each_entry(path, &coresight_usage_paths, usage) {
		if (coresight_get_source(path) == source)
			return coresight_get_sink(path);
	}

	return NULL;
}

/**
 * coresight_usage_user() - find who is using a sink now
 * @sink: The sink.
 * @owner: Set to the owner of a path that uses it, or to 0.
 *
 * Context: Any but NMI.
 * Return: The kind of user.
 */
enum coresight_user coresight_usage_user(struct coresight_device *sink,
					 pid_t *owner)
{
	struct coresight_path *path;
	struct coresight_node *nd;

	*owner = READ_ONCE(sink->percpu_owner);
	if (*owner)
		return CORESIGHT_USER_PERF;

	guard(raw_spinlock_irqsave)(&coresight_usage_lock);
	list_for_each_entry(path, &coresight_usage_paths, usage) {
		list_for_each_entry(nd, &path->path_list, link) {
			if (nd->csdev != sink)
				continue;

			*owner = path->owner;
			if (nd->out)
				return CORESIGHT_USER_LINK;
			return *owner ? CORESIGHT_USER_PERF : CORESIGHT_USER_SYSFS;
		}
	}

	return CORESIGHT_USER_NONE;
}
