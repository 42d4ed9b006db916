// SPDX-License-Identifier: GPL-2.0
/*
 * Emptying a sink while perf is tracing into it
 *
 * A TMC has no interrupt, so a timer looks at how full it is. Each CPU that is
 * using the sink has one, because only that CPU may write to its event's AUX
 * area. They share a deadline, and the first to reach it does the work.
 *
 * That CPU pauses its own trace, and loses none of the interrupted code's. Any
 * other CPU loses what it sends from then until its own timer has run, which is
 * due at the same moment. The AUX record ends, and a decoder starts afresh with
 * each record.
 */

#include <linux/coresight.h>
#include <linux/hrtimer.h>
#include <linux/jiffies.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "coresight-etm-perf.h"
#include "coresight-etm-perf-session.h"
#include "coresight-priv.h"

/*
 * A quiet program can become busy at any moment, so never count on more time
 * for each byte than this: 2 bits for each instruction, at 1 GHz.
 */
#define DRAIN_MAX_NS_PER_BYTE	4
#define DRAIN_MIN_PERIOD_NS	(50 * NSEC_PER_USEC)

/* perf is woken when half of the AUX area is full, and the rest is the room. */
static size_t etm_drain_level(struct etm_session *session, size_t *room)
{
	struct coresight_device *sink = coresight_get_sink(session->path);
	size_t level = sink_ops(sink)->level(sink, room);

	*room = min(*room, session->data->aux_size / 2);
	return level;
}

/* Look again by the time that it may be half full. */
static void etm_drain_plan(struct coresight_drain *state, size_t level, size_t room,
			   u64 bytes, u64 ns)
{
	u64 left = room / 2 - min(level, room / 2);
	u64 period = left * DRAIN_MAX_NS_PER_BYTE;

	if (bytes * DRAIN_MAX_NS_PER_BYTE > ns)
		period = div64_u64(left * ns, bytes);

	state->level = level;
	state->polled = ktime_get();
	state->next = ktime_add_ns(state->polled, max_t(u64, period, DRAIN_MIN_PERIOD_NS));
}

/* Returns whether it has drained the sink. The caller must then end the record. */
static bool etm_drain_poll(struct etm_session *session, struct coresight_drain *state,
			   ktime_t now, unsigned long *size)
{
	size_t room, level = etm_drain_level(session, &room);
	u64 bytes = level - min(level, state->level);
	bool drained = false;

	if (level >= room / 4) {
		etm_session_pause_source(session);
		drained = etm_session_begin(session);
	}

	if (drained) {
		*size = etm_session_collect(session);
		session->synced = ++state->count;
		level = etm_drain_level(session, &room);
	}

	etm_drain_plan(state, level, room, bytes, ktime_sub(now, state->polled));

	/* A timeout lasts longer than the shortest period. */
	if (session->failed)
		state->next = ktime_add_ns(state->polled, TICK_NSEC);

	return drained;
}

/* The sink got no trace during the copy, so that time does not count. */
static void etm_drain_discount(struct coresight_device *sink, struct hrtimer *timer)
{
	ktime_t now = ktime_get();

	guard(raw_spinlock)(&sink->perf_lock);
	sink->drain.next += now - sink->drain.polled;
	sink->drain.polled = now;
	hrtimer_set_expires(timer, sink->drain.next);
}

static enum hrtimer_restart etm_drain_timer(struct hrtimer *timer)
{
	struct etm_session *session = container_of(timer, struct etm_session, timer);
	struct coresight_device *sink = coresight_get_sink(session->path);
	bool drained = false, shared = false;
	ktime_t now = ktime_get();
	unsigned long size = 0;

	if (!etm_session_enter(session))
		return HRTIMER_NORESTART;

	scoped_guard(raw_spinlock, &sink->perf_lock) {
		if (!ktime_before(now, sink->drain.next))
			drained = etm_drain_poll(session, &sink->drain, now, &size);

		/*
		 * After another CPU's drain, a decoder would skip our trace up to
		 * the next synchronisation packet, 4 KiB away. A restart sends one.
		 */
		if (session->synced != sink->drain.count) {
			session->synced = sink->drain.count;
			etm_session_pause_source(session);
		}

		shared = sink->refcnt > 1;
		hrtimer_set_expires(timer, sink->drain.next);
	}

	if (drained) {
		size += etm_session_copy(session);
		if (!shared)
			etm_drain_discount(sink, timer);
		if (shared && !session->gap &&
		    !(session->handle.aux_flags & PERF_AUX_FLAG_TRUNCATED))
			session->gap = CS_AUX_GAP_DRAIN;
		etm_session_end(session, size);
	}

	etm_session_leave(session);
	return HRTIMER_RESTART;
}

/**
 * etm_drain_start() - watch the sink of a session until that stops
 * @session: A session that has just started, of an event with the drain term.
 *
 * Context: Interrupts off.
 */
void etm_drain_start(struct etm_session *session)
{
	struct coresight_device *sink = coresight_get_sink(session->path);
	size_t room, level;
	ktime_t next;

	/* A TRBE has an interrupt. */
	if (!sink_ops(sink)->level)
		return;

	/* Short visits by several CPUs must not put the deadline off for ever. */
	scoped_guard(raw_spinlock, &sink->perf_lock) {
		if (sink->refcnt == 1) {
			level = etm_drain_level(session, &room);
			etm_drain_plan(&sink->drain, level, room / 2, 0, 0);
		}
		next = sink->drain.next;
		session->synced = sink->drain.count;
	}

	hrtimer_start(&session->timer, next, HRTIMER_MODE_ABS_PINNED_HARD);
}

void etm_drain_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_setup(per_cpu_ptr(&etm_sessions.timer, cpu), etm_drain_timer,
			      CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
}
