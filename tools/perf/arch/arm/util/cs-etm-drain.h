/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Restarting a drained event after it has lost trace
 */

#ifndef INCLUDE__PERF_CS_ETM_DRAIN_H__
#define INCLUDE__PERF_CS_ETM_DRAIN_H__

#include <perf/cpumap.h>
#include <stdbool.h>

#include "cs-etm-plan.h"

union perf_event;

struct cs_etm_drain {
	/* The kernel is about to disable the event of the ring buffer last read. */
	bool stopping;
	struct perf_cpu cpu;
};

void cs_etm_drain__note(struct cs_etm_drain *drain, const struct cs_etm_plan *plan,
			const union perf_event *event);
void cs_etm_drain__settle(struct cs_etm_drain *drain, const struct cs_etm_plan *plan, int idx);

#endif
