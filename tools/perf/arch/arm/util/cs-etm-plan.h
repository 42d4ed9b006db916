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
#include "../../../util/cs-etm-sinks.h"

struct evlist;
struct evsel;
struct perf_cpu_map;
struct record_opts;

struct cs_etm_cpus {
	DECLARE_BITMAP(bits, MAX_NR_CPUS);
};

#define cs_etm_cpus__for_each(cpu, cpus) for_each_set_bit(cpu, (cpus)->bits, MAX_NR_CPUS)

/* A string that is returned by value */
struct cs_etm_text {
	char s[1024];
};

struct cs_etm_plan {
	struct evsel *evsel;
	const struct record_opts *opts;
	bool per_thread;
	u32 named_id;
	struct cs_etm_text named;
	/* Empty if the kernel does not show its choice */
	struct cs_etm_text generation;

	struct cs_etm_cpus wanted;
	struct cs_etm_cpus traced;
	/* The errno that each wanted CPU gave, or 0 */
	int errors[MAX_NR_CPUS];

	/* Has an entry for each CPU that the header describes */
	struct cs_etm_sinks sinks;
	size_t sinks_words;
};

int cs_etm_plan__make(struct cs_etm_plan *plan, struct evsel *evsel,
		      const struct record_opts *opts);
void cs_etm_plan__mapped(struct cs_etm_plan *plan, int err);
int cs_etm_plan__fit(struct cs_etm_plan *plan, size_t words);
u64 cs_etm_plan__term(const struct cs_etm_plan *plan, const char *name);

/* cs-etm.c */
int cs_etm_set_cpus(struct evsel *evsel, const char *list);

/* cs-etm-sysfs.c. A file that cannot be read gives an empty string. */
struct cs_etm_text cs_etm_sysfs__generation(void);
struct cs_etm_text cs_etm_sysfs__source(int cpu, const char *file);
struct cs_etm_text cs_etm_sysfs__device(const char *name, const char *file);
struct cs_etm_text cs_etm_sysfs__sinks(void);
struct cs_etm_text cs_etm_sysfs__sink_name(u32 id);
u32 cs_etm_sysfs__sink_id(const char *name);

#define cs_etm_text__for_each_word(word, rest, text) \
	for (rest = (text).s; (word = strsep(&rest, " ")) && *word;)

/* cs-etm-explain.c */
struct cs_etm_text cs_etm_cpus__text(const struct cs_etm_cpus *cpus);
void cs_etm_explain__errors(const struct cs_etm_plan *plan, bool fatal);
void cs_etm_explain__unknown_sink(const char *sink);
void cs_etm_explain__sinks(const struct cs_etm_plan *plan);
void cs_etm_explain__memory(const struct cs_etm_plan *plan);
void cs_etm_explain__threshold(const struct cs_etm_plan *plan);

#endif
