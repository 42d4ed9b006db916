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

#include <linux/bitfield.h>
#include <linux/coresight.h>
#include <linux/hrtimer.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/perf/arm_pmu.h>
#include <linux/perf_event.h>

#include "coresight-etm-perf.h"
#include "coresight-fault.h"
#include "coresight-priv.h"

/*
 * A quiet program can become busy at any moment, so never count on more time
 * for each byte than this: 2 bits for each instruction, at 1 GHz.
 */
#define DRAIN_MAX_NS_PER_BYTE	4
#define DRAIN_MIN_PERIOD_NS	(50 * NSEC_PER_USEC)

struct etm_drain {
	struct hrtimer timer;
	struct perf_event *event;
	struct coresight_path *path;
	size_t aux_size;
	/* The sink's count of drains, as of this source's last restart */
	unsigned int synced;
	/* An AUX pause or resume, in an NMI, must leave the source to us. */
	bool busy;
};

static DEFINE_PER_CPU(struct etm_drain, etm_drains);

/* perf is woken when half of the AUX area is full, and the rest is the room. */
static size_t etm_drain_level(struct etm_drain *drain, size_t *room)
{
	struct coresight_device *sink = coresight_get_sink(drain->path);
	size_t level = sink_ops(sink)->level(sink, room);

	*room = min(*room, drain->aux_size / 2);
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

static void etm_drain_collect(struct etm_drain *drain)
{
	struct coresight_device *sink = coresight_get_sink(drain->path);
	struct perf_output_handle *handle = drain->path->handle;
	unsigned int faults = __this_cpu_read(coresight_faults);
	unsigned long size;

	/* The reader may have made room since the handle was opened. */
	if (!etm_perf_zerocopy(drain->event)) {
		perf_aux_output_end(handle, 0);
		if (!perf_aux_output_begin(handle, drain->event))
			return;
	}

	size = sink_ops(sink)->update_buffer(sink, handle, drain->path->sink_config);
	if (!etm_event_flag_fault(handle, faults) && sink->refcnt > 1 &&
	    !(handle->aux_flags & PERF_AUX_FLAG_TRUNCATED))
		etm_perf_flag_gap(handle, CS_AUX_GAP_DRAIN);
	perf_aux_output_end(handle, size);

	if (!perf_aux_output_begin(handle, drain->event) ||
	    !etm_perf_zerocopy(drain->event) || !sink_ops(sink)->restart(sink, handle))
		return;

	etm_event_flag_fault(handle, faults);
	perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
	perf_aux_output_end(handle, 0);
}

static void etm_drain_pause(struct etm_drain *drain)
{
	WRITE_ONCE(drain->busy, true);
	barrier();
	coresight_pause_source(coresight_get_source(drain->path));
}

/* Leave the source as the last AUX pause or resume wanted it. */
static void etm_drain_resume(struct etm_drain *drain)
{
	struct coresight_device *source = coresight_get_source(drain->path);
	bool paused;

	do {
		WRITE_ONCE(drain->busy, true);
		barrier();
		paused = READ_ONCE(drain->event->hw.aux_paused);
		if (paused || !drain->path->handle->event)
			coresight_pause_source(source);
		else
			coresight_resume_source(source);
		barrier();
		WRITE_ONCE(drain->busy, false);
	} while (paused != !!READ_ONCE(drain->event->hw.aux_paused));
}

static void etm_drain_poll(struct etm_drain *drain, struct coresight_drain *state,
			   ktime_t now)
{
	size_t room, level = etm_drain_level(drain, &room);
	u64 bytes = level - min(level, state->level);

	if (level >= room / 4) {
		etm_drain_pause(drain);
		etm_drain_collect(drain);
		drain->synced = ++state->count;
		level = etm_drain_level(drain, &room);
		etm_drain_resume(drain);
	}

	etm_drain_plan(state, level, room, bytes, ktime_sub(now, state->polled));
}

static enum hrtimer_restart etm_drain_timer(struct hrtimer *timer)
{
	struct etm_drain *drain = container_of(timer, struct etm_drain, timer);
	struct coresight_device *sink = coresight_get_sink(drain->path);
	ktime_t now = ktime_get();

	guard(raw_spinlock)(&sink->perf_lock);
	if (!ktime_before(now, sink->drain.next))
		etm_drain_poll(drain, &sink->drain, now);

	/*
	 * After another CPU's drain, a decoder would skip our trace up to the
	 * next synchronisation packet, 4 KiB away. A restart sends one now.
	 */
	if (drain->synced != sink->drain.count) {
		drain->synced = sink->drain.count;
		etm_drain_pause(drain);
		etm_drain_resume(drain);
	}

	hrtimer_set_expires(timer, sink->drain.next);

	/* With no room in the AUX area, the event is about to be disabled. */
	return drain->path->handle->event ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

/**
 * etm_drain_start() - begin to watch the sink of an event that has started
 * @event: The event, which has the drain term.
 * @path: Its path from this CPU.
 * @aux_size: The size of its AUX area.
 *
 * Context: Interrupts off.
 */
void etm_drain_start(struct perf_event *event, struct coresight_path *path,
		     size_t aux_size)
{
	struct coresight_device *sink = coresight_get_sink(path);
	struct etm_drain *drain = this_cpu_ptr(&etm_drains);
	size_t room, level;
	ktime_t next;

	/* A TRBE has an interrupt. */
	if (!sink_ops(sink)->level)
		return;

	drain->event = event;
	drain->path = path;
	drain->aux_size = aux_size;

	/* Short visits by several CPUs must not put the deadline off for ever. */
	scoped_guard(raw_spinlock, &sink->perf_lock) {
		if (sink->refcnt == 1) {
			level = etm_drain_level(drain, &room);
			etm_drain_plan(&sink->drain, level, room / 2, 0, 0);
		}
		next = sink->drain.next;
		drain->synced = sink->drain.count;
	}

	hrtimer_start(&drain->timer, next, HRTIMER_MODE_ABS_PINNED_HARD);
}

/**
 * etm_drain_stop() - undo etm_drain_start() on this CPU
 *
 * Context: Interrupts off, so the timer is not running.
 */
void etm_drain_stop(void)
{
	hrtimer_try_to_cancel(this_cpu_ptr(&etm_drains.timer));
}

/**
 * etm_drain_busy() - ask whether this NMI interrupted a drain
 *
 * Return: If true, the drain will pause or resume the source as it ends.
 */
bool etm_drain_busy(void)
{
	return this_cpu_read(etm_drains.busy);
}

void etm_drain_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_setup(per_cpu_ptr(&etm_drains.timer, cpu), etm_drain_timer,
			      CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
}
