/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whose a recording is
 */

#ifndef _CORESIGHT_OWNER_H
#define _CORESIGHT_OWNER_H

#include <linux/kref.h>
#include <linux/types.h>

struct cred;
struct pid;

/**
 * struct coresight_owner - a process, as it was when it opened a perf event
 * @ref:	Held by each of its events, and by each of their AUX areas.
 * @id:		Above 0. No other owner has it while this one exists.
 * @pid:	The process, which may have exited.
 * @cred:	Its credentials at the time.
 * @charged:	The bytes that sinks have allocated for it.
 */
struct coresight_owner {
	struct kref ref;
	u32 id;
	struct pid *pid;
	const struct cred *cred;
	size_t charged;
};

struct coresight_owner *coresight_owner_get_current(void);
void coresight_owner_put(struct coresight_owner *owner);
size_t coresight_owner_charge(struct coresight_owner *owner, size_t wanted,
			      size_t aux_size, unsigned int nr_sinks, bool *over);
void coresight_owner_uncharge(struct coresight_owner *owner, size_t size);

static inline struct coresight_owner *coresight_owner_get(struct coresight_owner *owner)
{
	kref_get(&owner->ref);
	return owner;
}

#endif
