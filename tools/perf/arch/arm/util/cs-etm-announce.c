// SPDX-License-Identifier: GPL-2.0
/* Tell the user which sinks the kernel chose, once the events are mapped. */

#include <stdio.h>
#include <string.h>

#include "../../../util/debug.h"
#include "cs-etm-announce.h"
#include "cs-etm-explain.h"

/* Beyond this many, per-CPU sinks are not listed one by one. */
#define MAX_LISTED	8

/*
 * The kernel chooses as the events are mapped, from the graph that the plan saw
 * unless that has changed. If it has, warn, mark @sinks and return false. @err
 * is the mapping's errno, or 0.
 */
bool cs_etm_announce__verify(struct cs_etm_sinks *sinks, const struct cs_etm_plan *plan,
			     int err)
{
	if (!strcmp(plan->generation.s, cs_etm_sysfs__generation().s))
		return true;

	sinks->flags |= CS_ETM_SINKS_UNVERIFIED;
	pr_warning("cs_etm: trace devices came or went as the recording started, so %s.\n",
		   err ? "try again" : "the sinks may not be those named");
	return false;
}

/* The CPUs that use this entry of the table, or any per-CPU sink if it is -1 */
static struct cs_etm_text cpus_of(const struct cs_etm_sinks *sinks, int index)
{
	const struct cs_etm_cpu_sink *entry;
	struct cs_etm_cpus cpus = { };

	for (entry = sinks->cpus; entry < sinks->cpus + sinks->nr_cpus; entry++) {
		if (entry->index == index ||
		    (index < 0 && entry->index != CS_ETM_NO_SINK &&
		     sinks->table[entry->index].type == CS_ETM_SINK_PER_CPU))
			__set_bit(entry->cpu, cpus.bits);
	}

	return cs_etm_cpus__text(&cpus);
}

void cs_etm_announce__sinks(const struct cs_etm_sinks *sinks)
{
	const char *before = "";
	int i, own = 0;

	if (quiet)
		return;

	fprintf(stderr, "[ perf record: CoreSight sink: ");
	for (i = 0; i < sinks->nr_sinks; i++)
		own += sinks->table[i].type == CS_ETM_SINK_PER_CPU;
	if (own > MAX_LISTED) {
		fprintf(stderr, "%s -> their own TRBEs", cpus_of(sinks, -1).s);
		before = "; ";
	}

	for (i = 0; i < sinks->nr_sinks; i++) {
		if (own > MAX_LISTED && sinks->table[i].type == CS_ETM_SINK_PER_CPU)
			continue;
		fprintf(stderr, "%s%s -> %s", before, cpus_of(sinks, i).s, sinks->table[i].name);
		before = "; ";
	}
	fprintf(stderr, "%s ]\n", sinks->nr_sinks ? "" : "unknown, as this kernel does not say");
}
