/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a recording will do on each CPU, as learnt from the kernel beforehand
 */

#ifndef INCLUDE__PERF_CS_ETM_PLAN_H__
#define INCLUDE__PERF_CS_ETM_PLAN_H__

#include <linux/bitmap.h>
#include <linux/types.h>
#include <stdbool.h>

#include "../../../perf.h"
#include "cs-etm-sysfs.h"

struct evsel;
struct perf_cpu_map;
struct record_opts;

struct cs_etm_cpus {
	DECLARE_BITMAP(bits, MAX_NR_CPUS);
};

#define cs_etm_cpus__for_each(cpu, cpus) for_each_set_bit(cpu, (cpus)->bits, MAX_NR_CPUS)

struct cs_etm_plan {
	struct evsel *evsel;
	const struct record_opts *opts;
	bool per_thread;
	/* The sink that the user named, or 0. It has no name if it does not exist. */
	u32 named_id;
	struct cs_etm_text named;
	/* Empty if the kernel does not show its choice */
	struct cs_etm_text generation;

	struct cs_etm_cpus wanted;
	/* Those of them that have an ETM, which the file's header describes */
	struct cs_etm_cpus present;
	struct cs_etm_cpus traced;
	/* Those whose sink the kernel will empty while they trace */
	struct cs_etm_cpus drained;
	/* It follows tasks, and some are this user's. */
	bool own_tasks;
	/* The errno that each wanted CPU gave, or 0 */
	int errors[MAX_NR_CPUS];
	/* The recording must not go ahead. */
	bool hopeless;
};

int cs_etm_plan__make(struct cs_etm_plan *plan, struct evsel *evsel,
		      const struct perf_cpu_map *asked, const struct record_opts *opts);
int cs_etm_plan__open(const struct cs_etm_plan *plan, int cpu, u64 config3);
u64 cs_etm_plan__term(const struct cs_etm_plan *plan, const char *name);
struct cs_etm_text cs_etm_plan__sink(const struct cs_etm_plan *plan, int cpu);
u8 cs_etm_plan__sink_type(const char *sink);

#endif
