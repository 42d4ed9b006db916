// SPDX-License-Identifier: GPL-2.0
/*
 * Whose a recording is
 *
 * Events that share a sink get one another's trace, so only one owner's may.
 * An event's file can outlive the process that opened it, and a process can
 * become another user. So an owner is a process and its credentials together,
 * and it holds on to the process's ID, which cannot then be taken for a newer one.
 */

#include <linux/capability.h>
#include <linux/cleanup.h>
#include <linux/cred.h>
#include <linux/err.h>
#include <linux/export.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "coresight-owner.h"

/* Protects the set of owners, and what changes in each. */
static DEFINE_MUTEX(coresight_owner_lock);
static DEFINE_XARRAY_ALLOC1(coresight_owners);

/* By value, as a call that changes nothing may still make a copy */
static bool coresight_same_cred(const struct cred *a, const struct cred *b)
{
	u32 label_a, label_b;

	security_cred_getsecid(a, &label_a);
	security_cred_getsecid(b, &label_b);

	return a->user_ns == b->user_ns && uid_eq(a->uid, b->uid) &&
	       uid_eq(a->euid, b->euid) && !cred_fscmp(a, b) &&
	       cap_isidentical(a->cap_effective, b->cap_effective) && label_a == label_b;
}

/**
 * coresight_owner_get_current() - find or make the owner of a new event
 *
 * Context: The task that is opening it. Sleeps.
 * Return: The owner, for coresight_owner_put(), or an ERR_PTR().
 */
struct coresight_owner *coresight_owner_get_current(void)
{
	struct coresight_owner *owner;
	unsigned long id;
	int ret;

	guard(mutex)(&coresight_owner_lock);
	xa_for_each(&coresight_owners, id, owner) {
		if (owner->pid == task_tgid(current) &&
		    coresight_same_cred(owner->cred, current_cred()))
			return coresight_owner_get(owner);
	}

	owner = kzalloc(sizeof(*owner), GFP_KERNEL);
	if (!owner)
		return ERR_PTR(-ENOMEM);

	ret = xa_alloc(&coresight_owners, &owner->id, owner, xa_limit_31b, GFP_KERNEL);
	if (ret) {
		kfree(owner);
		return ERR_PTR(ret);
	}

	kref_init(&owner->ref);
	owner->pid = get_pid(task_tgid(current));
	owner->cred = get_current_cred();

	return owner;
}

static void coresight_owner_release(struct kref *ref)
{
	struct coresight_owner *owner = container_of(ref, struct coresight_owner, ref);

	xa_erase(&coresight_owners, owner->id);
	put_cred(owner->cred);
	put_pid(owner->pid);
	kfree(owner);
}

/**
 * coresight_owner_put() - drop a reference
 * @owner: The owner.
 *
 * Context: Sleeps.
 */
void coresight_owner_put(struct coresight_owner *owner)
{
	guard(mutex)(&coresight_owner_lock);
	kref_put(&owner->ref, coresight_owner_release);
}

/* What one of @nr_sinks may take of the user's limit */
static size_t coresight_owner_room(struct coresight_owner *owner, unsigned int nr_sinks)
{
	size_t limit = rlimit(RLIMIT_MEMLOCK), left = limit;
	struct coresight_owner *other;
	unsigned long id;

	xa_for_each(&coresight_owners, id, other) {
		if (other->cred->user == owner->cred->user)
			left -= min(left, other->charged);
	}

	return min(left, limit / nr_sinks);
}

/**
 * coresight_owner_charge() - count a sink's buffer against RLIMIT_MEMLOCK
 * @owner: Whose buffer it is.
 * @wanted: The size that the sink would like.
 * @aux_size: The size of the AUX area that it is for.
 * @nr_sinks: How many sinks feed that area.
 * @over: Set to whether the buffer is past the limit.
 *
 * The limit is often too low for a recording that the perf core allows. So an
 * area's sinks may always have as much again as the area, between them. Such a
 * buffer must not be kept for a smaller area.
 *
 * Context: The task that is mapping the area. Sleeps.
 * Return: The size to allocate, and to give to coresight_owner_uncharge().
 */
size_t coresight_owner_charge(struct coresight_owner *owner, size_t wanted,
			      size_t aux_size, unsigned int nr_sinks, bool *over)
{
	size_t room, most;

	guard(mutex)(&coresight_owner_lock);
	room = coresight_owner_room(owner, nr_sinks);
	if (wanted > room && capable(CAP_IPC_LOCK))
		room = wanted;

	most = max3(room, aux_size / nr_sinks, (size_t)(2 * PAGE_SIZE));
	if (wanted > most)
		wanted = rounddown_pow_of_two(most);

	*over = wanted > room;
	owner->charged += wanted;
	return wanted;
}
EXPORT_SYMBOL_GPL(coresight_owner_charge);

/**
 * coresight_owner_uncharge() - undo coresight_owner_charge()
 * @owner: The owner.
 * @size: What that returned.
 *
 * Context: Sleeps.
 */
void coresight_owner_uncharge(struct coresight_owner *owner, size_t size)
{
	guard(mutex)(&coresight_owner_lock);
	owner->charged -= size;
}
EXPORT_SYMBOL_GPL(coresight_owner_uncharge);
