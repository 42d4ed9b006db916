/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one CPU is recording for perf
 */

#ifndef _CORESIGHT_ETM_PERF_SESSION_H
#define _CORESIGHT_ETM_PERF_SESSION_H

#include <linux/coresight.h>
#include <linux/hrtimer.h>
#include <linux/percpu-defs.h>
#include <linux/perf_event.h>
#include <linux/types.h>

struct etm_event_data;

enum etm_session_state {
	ETM_SESSION_IDLE,
	ETM_SESSION_BUSY,
	ETM_SESSION_RUNNING,
	ETM_SESSION_STARVED,
};

/**
 * struct etm_session - a perf event's stay on one CPU
 * @state:	See coresight-etm-perf-session.c.
 * @event:	The event, unless it is idle.
 * @data:	That of the AUX area which the event had when it started.
 * @path:	Its path from this CPU.
 * @handle:	Open only while it is busy.
 * @aux_flags:	Those of the record in progress, while @handle is closed.
 * @writing:	We have opened @handle, and not closed it. A sink may have.
 * @paused:	The source is paused.
 * @faults:	This CPU's coresight_faults, when last looked at.
 * @timer:	For the drain term.
 * @synced:	The sink's count of drains, as of the source's last restart.
 *
 * Only its own CPU changes it, with interrupts off.
 */
struct etm_session {
	enum etm_session_state state;
	struct perf_event *event;
	struct etm_event_data *data;
	struct coresight_path *path;
	struct perf_output_handle handle;
	u64 aux_flags;
	bool writing;
	bool paused;
	unsigned int faults;
	struct hrtimer timer;
	unsigned int synced;
};

DECLARE_PER_CPU(struct etm_session, etm_sessions);

struct etm_session *etm_session_start(struct perf_event *event, int flags);
void etm_session_stop(struct perf_event *event, int flags);
void etm_session_forget(struct etm_event_data *data);

bool etm_session_enter(struct etm_session *session);
void etm_session_leave(struct etm_session *session);
void etm_session_pause_source(struct etm_session *session);
bool etm_session_begin(struct etm_session *session);
void etm_session_end(struct etm_session *session, unsigned long size);
bool etm_session_next_record(struct etm_session *session, unsigned long size);
bool etm_session_flag_fault(struct etm_session *session);

/* For a sink, which is given only the handle */
static inline struct etm_session *etm_session_of(struct perf_output_handle *handle)
{
	return container_of(handle, struct etm_session, handle);
}

static inline void *etm_perf_sink_config(struct perf_output_handle *handle)
{
	struct coresight_path *path = handle ? etm_session_of(handle)->path : NULL;

	return path ? path->sink_config : NULL;
}

#endif
