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
#include "coresight-fault.h"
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

/* The ETR's next window depends on where the last record has left the head. */
static void etm_drain_restart(struct etm_session *session, unsigned long size)
{
	struct coresight_device *sink = coresight_get_sink(session->path);
	struct perf_output_handle *handle = &session->handle;

	if (!handle->event || !etm_session_next_record(session, size) ||
	    !sink_ops(sink)->restart(sink, handle))
		return;

	if (!etm_session_flag_fault(session))
		perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
	etm_session_end(session, 0);
}

static void etm_drain_collect(struct etm_session *session)
{
	struct coresight_device *sink = coresight_get_sink(session->path);
	struct perf_output_handle *handle = &session->handle;
	unsigned long size;

	size = sink_ops(sink)->update_buffer(sink, handle, session->path->sink_config);
	if (!etm_session_flag_fault(session) && sink->refcnt > 1 &&
	    !(handle->aux_flags & PERF_AUX_FLAG_TRUNCATED))
		etm_perf_flag_gap(handle, CS_AUX_GAP_DRAIN);

	if (etm_perf_zerocopy(session->event))
		etm_drain_restart(session, size);
	else
		etm_session_end(session, size);
}

static void etm_drain_poll(struct etm_session *session, struct coresight_drain *state,
			   ktime_t now)
{
	unsigned int faults = __this_cpu_read(coresight_faults);
	size_t room, level = etm_drain_level(session, &room);
	u64 bytes = level - min(level, state->level);

	if (level >= room / 4) {
		etm_session_pause_source(session);
		if (etm_session_begin(session)) {
			etm_drain_collect(session);
			session->synced = ++state->count;
			level = etm_drain_level(session, &room);
		}
	}

	etm_drain_plan(state, level, room, bytes, ktime_sub(now, state->polled));

	/* A timeout lasts longer than the shortest period. */
	if (faults != __this_cpu_read(coresight_faults))
		state->next = ktime_add_ns(state->polled, TICK_NSEC);
}

static enum hrtimer_restart etm_drain_timer(struct hrtimer *timer)
{
	struct etm_session *session = container_of(timer, struct etm_session, timer);
	struct coresight_device *sink = coresight_get_sink(session->path);
	ktime_t now = ktime_get();

	if (!etm_session_enter(session))
		return HRTIMER_NORESTART;

	scoped_guard(raw_spinlock, &sink->perf_lock) {
		if (!ktime_before(now, sink->drain.next))
			etm_drain_poll(session, &sink->drain, now);

		/*
		 * After another CPU's drain, a decoder would skip our trace up to
		 * the next synchronisation packet, 4 KiB away. A restart sends one.
		 */
		if (session->synced != sink->drain.count) {
			session->synced = sink->drain.count;
			etm_session_pause_source(session);
		}

		hrtimer_set_expires(timer, sink->drain.next);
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
