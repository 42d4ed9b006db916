/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each CPU's last HW_ID record, to repeat in later output files
 */

#ifndef INCLUDE__PERF_CS_ETM_IDS_H__
#define INCLUDE__PERF_CS_ETM_IDS_H__

#include "cs-etm-plan.h"

union perf_event;

struct cs_etm_ids {
	union perf_event *last[MAX_NR_CPUS];
};

void cs_etm_ids__note(struct cs_etm_ids *ids, const struct cs_etm_plan *plan,
		      const union perf_event *event);
union perf_event *cs_etm_ids__next(struct cs_etm_ids *ids, int *cpu);
void cs_etm_ids__exit(struct cs_etm_ids *ids);

#endif
