// SPDX-License-Identifier: GPL-2.0
/*
 * Keep each CPU's HW_ID record, which the kernel sends only once. Without it,
 * each output file after the first would be decoded by guesswork.
 */

#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-ids.h"
#include "cs-etm-watch.h"

void cs_etm_ids__note(struct cs_etm_ids *ids, const struct cs_etm_plan *plan,
		      const union perf_event *event)
{
	int cpu;

	if (event->header.type != PERF_RECORD_AUX_OUTPUT_HW_ID)
		return;

	cpu = cs_etm_watch__cpu(plan, event);
	if (cpu >= 0 && cpu < MAX_NR_CPUS) {
		free(ids->last[cpu]);
		ids->last[cpu] = memdup(event, event->header.size);
	}
}

/* The first record from @cpu on, or NULL. Moves @cpu past it. */
union perf_event *cs_etm_ids__next(struct cs_etm_ids *ids, int *cpu)
{
	union perf_event *event = NULL;

	while (!event && *cpu < MAX_NR_CPUS)
		event = ids->last[(*cpu)++];

	return event;
}

void cs_etm_ids__exit(struct cs_etm_ids *ids)
{
	for (int cpu = 0; cpu < MAX_NR_CPUS; cpu++)
		zfree(&ids->last[cpu]);
}
