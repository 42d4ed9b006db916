// SPDX-License-Identifier: GPL-2.0
/*
 * Making a traced task wait, when its trace would otherwise be lost
 *
 * Half of the AUX area is the most that a sink brings at a time. When less is
 * free, the session is marked as held, and its task is given work that sleeps
 * before the next user instruction. The task gets no signal and no new state that
 * its parent could see.
 *
 * The reader frees space without a system call, so the task wakes now and then.
 * That switches its event in, which looks again. The work itself knows only
 * whether this CPU's session is held. It refers to no event or AUX area, and so it
 * ends by itself when they have gone.
 *
 * A sink cannot be drained without loss while other CPUs send to it. So their tasks
 * are held too, until only one is left, or the last has collected as it stops.
 */

#include <linux/cleanup.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/jiffies.h>
#include <linux/list.h>
#include <linux/minmax.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>
#include <linux/signal.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/task_work.h>

#include "coresight-etm-perf.h"
#include "coresight-etm-perf-session.h"

#define HOLD_MIN_NAP_NS		(100 * NSEC_PER_USEC)
#define HOLD_MAX_NAP_NS		(500 * NSEC_PER_MSEC)
/*
 * A time slice also puts about 150 bytes in the reader's other ring, which we cannot
 * see. The reader may free a whole AUX area between two reads of that ring. If each
 * slice takes this much of the area, a ring a quarter as large has room to spare.
 */
#define HOLD_SLICE_SIZE		768

/*
 * A hold begins where nothing can be allocated, and may outlive its event. So
 * each event adds one of these to a pool, and a task takes one at most.
 */
struct etm_hold {
	struct callback_head work;
	struct hlist_node link;
	struct task_struct *task;
	bool waiting;
};

/* Protects the pool. It is the innermost lock. */
static DEFINE_RAW_SPINLOCK(etm_hold_lock);
static HLIST_HEAD(etm_holds_free);
static DEFINE_HASHTABLE(etm_holds_taken, 10);
/* The free ones, less the events */
static long etm_holds_spare;

static int (*etm_task_work_add)(struct task_struct *task, struct callback_head *work,
				enum task_work_notify_mode mode);

static void etm_hold_trim(void)
{
	struct etm_hold *hold;

	scoped_guard(raw_spinlock_irqsave, &etm_hold_lock) {
		if (etm_holds_spare <= 0)
			return;

		etm_holds_spare--;
		hold = hlist_entry(etm_holds_free.first, struct etm_hold, link);
		hlist_del(&hold->link);
	}

	kfree(hold);
}

/* The time goes to the event's count, which the perf core sums over its children. */
static bool etm_hold_goes_on(struct etm_hold *hold, ktime_t slept)
{
	struct etm_session *session;

	guard(raw_spinlock_irqsave)(&etm_hold_lock);
	session = this_cpu_ptr(&etm_sessions);
	if (session->event && etm_perf_hold(session->event))
		local64_add(slept, &session->event->count);

	hold->waiting = session->held && !(current->flags & PF_EXITING) &&
			!fatal_signal_pending(current);
	if (!hold->waiting) {
		hlist_del(&hold->link);
		hlist_add_head(&hold->link, &etm_holds_free);
		etm_holds_spare++;
		return false;
	}

	return true;
}

static void etm_hold_wait(struct callback_head *work)
{
	struct etm_hold *hold = container_of(work, struct etm_hold, work);
	ktime_t start = ktime_get(), before = start, now = start, nap;

	while (etm_hold_goes_on(hold, now - before)) {
		nap = clamp_t(s64, (now - start) / 2, HOLD_MIN_NAP_NS, HOLD_MAX_NAP_NS);
		set_current_state(TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE);
		schedule_hrtimeout(&nap, HRTIMER_MODE_REL);
		before = now;
		now = ktime_get();
	}

	etm_hold_trim();
	module_put(THIS_MODULE);
}

static struct etm_hold *etm_hold_take(void)
{
	struct etm_hold *hold;

	lockdep_assert_held(&etm_hold_lock);
	hash_for_each_possible(etm_holds_taken, hold, link, (unsigned long)current) {
		if (hold->task == current)
			return hold;
	}

	hold = hlist_entry_safe(etm_holds_free.first, struct etm_hold, link);
	if (!hold || etm_task_work_add(current, &hold->work, TWA_RESUME))
		return NULL;

	__module_get(THIS_MODULE);
	hold->task = current;
	hlist_del(&hold->link);
	hash_add(etm_holds_taken, &hold->link, (unsigned long)current);
	etm_holds_spare--;
	return hold;
}

/*
 * To die, stop or freeze, a task has to leave the hold, and it runs no user code on
 * the way. A handler is user code, so its signal waits. We may be under the
 * scheduler's lock and cannot take siglock, but will soon be asked again.
 */
static bool etm_hold_is_called_away(void)
{
	struct sighand_struct *sighand = rcu_dereference_protected(current->sighand, true);
	sigset_t pending;
	int sig;

	if (READ_ONCE(current->jobctl) & (JOBCTL_PENDING_MASK | JOBCTL_TRAP_FREEZE))
		return true;
	if (!task_sigpending(current))
		return false;

	sigorsets(&pending, &current->pending.signal, &current->signal->shared_pending.signal);
	sigandnsets(&pending, &pending, &current->blocked);
	for (sig = 1; sig <= _NSIG; sig++) {
		if (sigismember(&pending, sig) && !sig_kernel_ignore(sig) &&
		    sighand->action[sig - 1].sa.sa_handler == SIG_DFL)
			return true;
	}

	return false;
}

/* Never another user's task, nor the reader, which would be waiting for itself */
static bool etm_hold_is_allowed(struct etm_session *session)
{
	struct coresight_owner *owner = session->data->owner;
	const struct cred *cred = current_cred();

	return etm_perf_hold(session->event) && session->event->hw.target &&
	       !(current->flags & (PF_EXITING | PF_KTHREAD | PF_USER_WORKER)) &&
	       task_tgid(current) != owner->pid && uid_eq(cred->uid, owner->cred->uid) &&
	       uid_eq(cred->euid, owner->cred->euid) && !etm_hold_is_called_away();
}

/* Returns whether the task is in etm_hold_wait() already. */
static bool etm_hold_task(struct etm_session *session)
{
	struct etm_hold *hold;

	if (session->held || !etm_hold_is_allowed(session))
		return false;

	guard(raw_spinlock)(&etm_hold_lock);
	hold = etm_hold_take();
	if (!hold)
		return false;

	session->held = true;
	return hold->waiting;
}

/* A snapshot's area has no free space to speak of, and is never waited for. */
static bool etm_hold_is_short(struct etm_session *session, unsigned long size)
{
	struct etm_event_data *data = session->data;

	return !data->snapshot && session->handle.size < size + data->aux_size / 2;
}

/* Not for long: another of the sink's events may never drain it. */
static bool etm_hold_is_clearing(struct etm_session *session)
{
	unsigned long since = READ_ONCE(coresight_get_sink(session->path)->drain.clearing);

	return since && time_in_range(jiffies, since, since + 1);
}

/**
 * etm_hold_start() - hold the task of a new session, if need be
 * @session: A busy session with its handle open, whose path is not yet enabled.
 *
 * Return: If true, the task has woken only to look, and need not be traced.
 */
bool etm_hold_start(struct etm_session *session)
{
	struct perf_output_handle *handle = &session->handle;

	if (!etm_perf_hold(session->event))
		return false;

	/* The perf core would hand the running event to a sibling, and not tell us. */
	local_inc(&session->event->ctx->nr_no_switch_fast);

	if (handle->size > HOLD_SLICE_SIZE && handle->head % HOLD_SLICE_SIZE)
		perf_aux_output_skip(handle, HOLD_SLICE_SIZE - handle->head % HOLD_SLICE_SIZE);

	return (etm_hold_is_short(session, 0) || etm_hold_is_clearing(session)) &&
	       etm_hold_task(session);
}

/**
 * etm_hold_clear_sink() - get a task off a sink that is due to be drained
 * @session: A busy session, with its sink's perf_lock held.
 *
 * Return: If false, the task cannot be held.
 */
bool etm_hold_clear_sink(struct etm_session *session)
{
	etm_hold_task(session);
	if (session->held)
		WRITE_ONCE(coresight_get_sink(session->path)->drain.clearing, jiffies);

	return session->held;
}

/**
 * etm_hold_check() - hold a task that goes on running, if need be
 * @session: A busy session with its handle open.
 * @size: That of the record which is about to end.
 */
void etm_hold_check(struct etm_session *session, unsigned long size)
{
	if (!session->event->hw.state && etm_hold_is_short(session, size))
		etm_hold_task(session);
}

/**
 * etm_hold_stop() - undo etm_hold_start(), and end any hold
 * @session: A busy session. One with no path has not been started.
 */
void etm_hold_stop(struct etm_session *session)
{
	if (session->path && etm_perf_hold(session->event))
		local_dec(&session->event->ctx->nr_no_switch_fast);
	session->held = false;
}

/**
 * etm_hold_open() - make ready to hold the task of a new event
 * @event: Any event. If this succeeds, etm_hold_close() must follow.
 *
 * Context: Sleeps.
 * Return: 0, or an error that names the cause.
 */
int etm_hold_open(struct perf_event *event)
{
	struct etm_hold *hold;

	if (!etm_perf_hold(event))
		return 0;
	if (!event->hw.target)
		return -EINVAL;
	if (!etm_task_work_add)
		return -EOPNOTSUPP;

	hold = kzalloc(sizeof(*hold), GFP_KERNEL_ACCOUNT);
	if (!hold)
		return -ENOMEM;

	init_task_work(&hold->work, etm_hold_wait);
	guard(raw_spinlock_irqsave)(&etm_hold_lock);
	hlist_add_head(&hold->link, &etm_holds_free);
	return 0;
}

void etm_hold_close(struct perf_event *event)
{
	if (!etm_perf_hold(event))
		return;

	scoped_guard(raw_spinlock_irqsave, &etm_hold_lock)
		etm_holds_spare++;
	etm_hold_trim();
}

void etm_hold_init(void)
{
#ifdef MODULE
	etm_task_work_add = symbol_get(task_work_add);
#else
	etm_task_work_add = task_work_add;
#endif
}

/* etm_hold_wait() has a few instructions left when it lets go of the module. */
void etm_hold_exit(void)
{
	synchronize_rcu_tasks();
}
