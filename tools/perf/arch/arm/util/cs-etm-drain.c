// SPDX-License-Identifier: GPL-2.0
/*
 * Make sure that a drained event can be restarted after it has lost trace
 *
 * The kernel disables an event a little after it has written a TRUNCATED
 * record. Enabling it in between does nothing, and there may be no later read
 * to try again. So perf sees the disabling through first.
 */

#include <internal/xyarray.h>
#include <perf/evsel.h>
#include <sys/ioctl.h>

#include "../../../util/evsel.h"
#include "cs-etm-drain.h"
#include "cs-etm-watch.h"

void cs_etm_drain__note(struct cs_etm_drain *drain, const struct cs_etm_plan *plan,
			const union perf_event *event)
{
	enum cs_etm_loss loss;

	if (event->header.type != PERF_RECORD_AUX || !(event->aux.flags & PERF_AUX_FLAG_TRUNCATED))
		return;

	/* After a fault or a refusal, a restart would only fail again. */
	loss = cs_etm_watch__loss(plan, event);
	if ((loss == CS_ETM_LOSS_AUX_FULL || loss == CS_ETM_LOSS_SINK_FULL) &&
	    cs_etm_plan__term(plan, "drain")) {
		drain->stopping = true;
		drain->cpu.cpu = cs_etm_watch__cpu(plan, event);
	}
}

/* Call this before enabling the event of ring buffer @idx. */
void cs_etm_drain__settle(struct cs_etm_drain *drain, const struct cs_etm_plan *plan, int idx)
{
	struct perf_evsel *evsel;

	if (!drain->stopping)
		return;

	drain->stopping = false;
	evsel = &plan->evsel->core;
	if (plan->per_thread)
		ioctl(*(int *)xyarray__entry(evsel->fd, 0, idx), PERF_EVENT_IOC_DISABLE, 0);
	else
		perf_evsel__disable_cpu(evsel, perf_cpu_map__idx(evsel->cpus, drain->cpu));
}
