/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leaving out the trace whose samples the tool would drop
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_SCOPE_H__
#define INCLUDE__UTIL_PERF_CS_ETM_SCOPE_H__

#include "cs-etm-timeline.h"

struct cs_etm_clock;
struct evlist;
struct itrace_synth_opts;
struct perf_time_interval;

/**
 * struct cs_etm_scope - what the user has asked for. With all zero, that is everything.
 * @cpus:	The CPUs.
 * @tids:	The threads, each with its task.
 * @times:	The times.
 * @nr_times:	How many of those there are.
 * @slack:	How far a sample's time can be from those of its block.
 * @from_start:	Earlier trace is needed too.
 */
struct cs_etm_scope {
	unsigned long *cpus;
	struct intlist *tids;
	const struct perf_time_interval *times;
	int nr_times;
	u64 slack;
	bool from_start;
};

int cs_etm_scope__narrow(struct cs_etm_scope *scope, const struct itrace_synth_opts *opts,
			 struct cs_etm_history *history, const struct cs_etm_clock *clock);
bool cs_etm_scope__has(const struct cs_etm_scope *scope, const struct cs_etm_timeline *timeline,
		       u32 nr, int cpu);
bool cs_etm_scope__has_user(struct evlist *evlist, u32 pmu_type);
void cs_etm_scope__exit(struct cs_etm_scope *scope);

#endif
