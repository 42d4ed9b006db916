/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one CPU is recording for perf
 */

#ifndef _CORESIGHT_ETM_PERF_SESSION_H
#define _CORESIGHT_ETM_PERF_SESSION_H

#include <linux/bitfield.h>
#include <linux/coresight.h>
#include <linux/coresight-pmu.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/percpu-defs.h>
#include <linux/perf_event.h>
#include <linux/types.h>

#include "coresight-priv.h"

struct etm_event_data;

enum etm_session_state {
	ETM_SESSION_IDLE,
	ETM_SESSION_BUSY,
	ETM_SESSION_RUNNING,
	ETM_SESSION_STARVED,
	ETM_SESSION_WAITING,
};

/* See coresight-etm-perf-park.c. */
struct etm_park {
	/* Keeps @path alive, for any CPU to release. */
	raw_spinlock_t lock;
	/* The last that this CPU enabled. Its sink says whether it is parked. */
	struct coresight_path *path;
	struct timer_list timer;
	unsigned long left;
	bool came_back_soon;
};

/**
 * struct etm_session - a perf event's stay on one CPU
 * @state:	See coresight-etm-perf-session.c.
 * @event:	The event, unless it is idle.
 * @data:	That of the AUX area which the event had when it started.
 * @path:	Its path from this CPU.
 * @handle:	Open only while it is busy.
 * @aux_flags:	Those of the record in progress, while @handle is closed.
 * @gap:	Why that record lacks trace, or 0.
 * @failed:	A device has failed since the session got busy.
 * @writing:	We have opened @handle, and not closed it. A sink may have.
 * @paused:	The source is paused.
 * @held:	Its task will run no more user code before it stops.
 * @save:	Does the part of an AUX pause that an NMI cannot.
 * @timer:	For the drain term.
 * @asleep:	The CPU is idle, and @timer has been stopped for that.
 * @synced:	The sink's count of drains, as of the source's last restart.
 * @park:	What is kept between one stay and the next.
 */
struct etm_session {
	enum etm_session_state state;
	struct perf_event *event;
	struct etm_event_data *data;
	struct coresight_path *path;
	struct perf_output_handle handle;
	u64 aux_flags;
	enum cs_aux_gap gap;
	bool failed;
	bool writing;
	bool paused;
	bool held;
	struct irq_work save;
	struct hrtimer timer;
	bool asleep;
	unsigned int synced;
	struct etm_park park;
};

DECLARE_PER_CPU(struct etm_session, etm_sessions);

struct etm_session *etm_session_start(struct perf_event *event, int flags);
void etm_session_stop(struct perf_event *event, int flags);
void etm_session_forget(struct etm_event_data *data);
void etm_session_fault(void);

bool etm_session_enter(struct etm_session *session);
void etm_session_leave(struct etm_session *session);
void etm_session_pause_source(struct etm_session *session);
bool etm_session_begin(struct etm_session *session);
void etm_session_end(struct etm_session *session, unsigned long size);

/* For a sink, which is given only the handle */
static inline struct etm_session *etm_session_of(struct perf_output_handle *handle)
{
	return container_of(handle, struct etm_session, handle);
}

/* End a record of @size bytes, and begin the next. Returns whether @handle is open. */
static inline bool etm_session_next_record(struct perf_output_handle *handle, unsigned long size)
{
	etm_session_end(etm_session_of(handle), size);
	return etm_session_begin(etm_session_of(handle));
}

/* The record lacks @size bytes, for which the AUX area had no room. */
static inline void etm_session_drop(struct perf_output_handle *handle, u32 size)
{
	perf_aux_output_flag(handle, FIELD_PREP(CS_AUX_FLAG_DROPPED_MASK,
						size / CS_AUX_DROPPED_UNIT));
}

static inline void *etm_perf_sink_config(struct perf_output_handle *handle)
{
	struct coresight_path *path = handle ? etm_session_of(handle)->path : NULL;

	return path ? path->sink_config : NULL;
}

/* With the handle open and perf_lock held. Returns the bytes added to the record. */
static inline unsigned long etm_session_collect(struct etm_session *session)
{
	struct coresight_device *sink = coresight_get_sink(session->path);

	return sink_ops(sink)->update_buffer(sink, &session->handle, session->path->sink_config);
}

/* The rest of etm_session_collect(), for as soon as perf_lock has been dropped */
static inline unsigned long etm_session_copy(struct etm_session *session)
{
	const struct coresight_ops_sink *ops = sink_ops(coresight_get_sink(session->path));

	return ops->copy ? ops->copy(&session->handle) : 0;
}

#endif
