/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What perf record learns from the records as they go by
 */

#ifndef INCLUDE__PERF_CS_ETM_WATCH_H__
#define INCLUDE__PERF_CS_ETM_WATCH_H__

#include <linux/types.h>
#include <perf/cpumap.h>

#include "../../../util/cs-etm-loss.h"
#include "../../../util/event.h"
#include "cs-etm-plan.h"

/* Room for any record of interest, with its sample ID */
#define CS_ETM_WATCH_WORDS	16

struct cs_etm_watch {
	/* The start of the current record, and how much of it has gone by */
	u64 record[CS_ETM_WATCH_WORDS];
	size_t seen;

	/* The bytes of trace that have been written out */
	u64 saved;
	struct cs_etm_losses losses;
	/* A drain has asked the kernel to disable this ring buffer's event. */
	bool stopping;
	struct perf_cpu stopping_cpu;
	/* Each CPU's last HW_ID record */
	union perf_event *hw_ids[MAX_NR_CPUS];
};

void cs_etm_watch__feed(struct cs_etm_watch *watch, const struct cs_etm_plan *plan,
			const void *bytes, size_t size);
void cs_etm_watch__settle(struct cs_etm_watch *watch, const struct cs_etm_plan *plan,
			  int idx);
union perf_event *cs_etm_watch__next_id(struct cs_etm_watch *watch, int *cpu);
void cs_etm_watch__report(struct cs_etm_watch *watch, const struct cs_etm_plan *plan);
void cs_etm_watch__exit(struct cs_etm_watch *watch);

#endif
