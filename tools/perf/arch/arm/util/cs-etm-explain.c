// SPDX-License-Identifier: GPL-2.0
/* Tell the user what a recording will do, and why it will not do the rest. */

#include <errno.h>
#include <internal/lib.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <perf/threadmap.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/record.h"
#include "cs-etm-plan.h"

/* Beyond this many, per-CPU sinks are not listed one by one. */
#define MAX_LISTED	8

static __printf(2, 3) void add(struct cs_etm_text *text, const char *fmt, ...)
{
	size_t len = strlen(text->s);
	va_list args;

	va_start(args, fmt);
	vscnprintf(text->s + len, sizeof(text->s) - len, fmt, args);
	va_end(args);
}

/* "CPU 2", or "CPUs 0-1,4" */
struct cs_etm_text cs_etm_cpus__text(const struct cs_etm_cpus *cpus)
{
	struct cs_etm_text text = { }, list = { };
	struct cs_etm_cpus copy = *cpus;

	bitmap_scnprintf(copy.bits, MAX_NR_CPUS, list.s, sizeof(list.s));
	add(&text, "CPU%s %s", bitmap_weight(copy.bits, MAX_NR_CPUS) == 1 ? "" : "s", list.s);

	return text;
}

static bool has_word(struct cs_etm_text list, const char *wanted)
{
	char *word, *rest;

	cs_etm_text__for_each_word(word, rest, list) {
		if (!strcmp(word, wanted))
			return true;
	}

	return false;
}

static bool all_reach(const struct cs_etm_cpus *cpus, const char *sink)
{
	struct cs_etm_text sinks;
	int cpu;

	cs_etm_cpus__for_each(cpu, cpus) {
		sinks = cs_etm_sysfs__source(cpu, "reachable_sinks");
		if (sinks.s[0] && !has_word(sinks, sink))
			return false;
	}

	return true;
}

/* The sinks that serve all of these CPUs that have any, best first */
static struct cs_etm_text common_sinks(const struct cs_etm_cpus *cpus)
{
	struct cs_etm_text candidates = { }, common = { };
	char *sink, *rest;
	int cpu;

	cs_etm_cpus__for_each(cpu, cpus) {
		if (!candidates.s[0])
			candidates = cs_etm_sysfs__source(cpu, "reachable_sinks");
	}

	cs_etm_text__for_each_word(sink, rest, candidates) {
		if (all_reach(cpus, sink))
			add(&common, "%s%s", common.s[0] ? " " : "", sink);
	}

	return common;
}

static void add_common_sink(struct cs_etm_text *text, const struct cs_etm_plan *plan)
{
	struct cs_etm_text common = common_sinks(&plan->wanted);

	if (common.s[0])
		add(text, " cs_etm/@%.*s/ covers all the CPUs.",
		    (int)strcspn(common.s, " "), common.s);
	else
		add(text, " No one sink covers all the CPUs.");
}

static void add_unreachable(struct cs_etm_text *text, const struct cs_etm_plan *plan,
			    const struct cs_etm_cpus *cpus)
{
	struct cs_etm_text common = common_sinks(cpus);

	add(text, "there is no path to %s.", plan->named.s);
	if (common.s[0])
		add(text, " Sinks within reach: %s.", common.s);
	add(text, " With no sink named, each CPU uses the best that it can reach.");
	if (bitmap_empty(plan->traced.bits, MAX_NR_CPUS))
		add(text, " If there should be a path, check that the funnel and replicator drivers are loaded.");
}

static bool add_holder(struct cs_etm_text *text, const char *sink)
{
	struct cs_etm_text user = cs_etm_sysfs__device(sink, "sink_user");
	int pid = atoi(cs_etm_sysfs__device(sink, "sink_owner").s);

	if (!strcmp(user.s, "sysfs"))
		add(text, " %s is held by sysfs; write 0 to the enable_source of each source that feeds it.",
		    sink);
	else if (!strcmp(user.s, "perf") && pid)
		add(text, " %s is held by another recording (pid %d).", sink, pid);
	else if (!strcmp(user.s, "perf"))
		add(text, " %s is held by another recording.", sink);
	else
		return false;

	return true;
}

static void add_busy(struct cs_etm_text *text, const struct cs_etm_cpus *cpus)
{
	struct cs_etm_text sinks, seen = { };
	bool found = false;
	char *sink, *rest;
	int cpu;

	add(text, "the sink or the path to it is busy.");
	cs_etm_cpus__for_each(cpu, cpus) {
		sinks = cs_etm_sysfs__source(cpu, "reachable_sinks");
		cs_etm_text__for_each_word(sink, rest, sinks) {
			if (!has_word(seen, sink)) {
				add(&seen, "%s ", sink);
				found |= add_holder(text, sink);
			}
		}
	}

	if (!found)
		add(text, " Another recording, or sysfs, is using CoreSight; lscoresight may show which.");
}

static void add_terms(struct cs_etm_text *text, const struct cs_etm_plan *plan)
{
	static const char * const terms[] = { "stall", "nooverflow", "cc_override" };
	const char *before = "";

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		if (cs_etm_plan__term(plan, terms[i])) {
			add(text, "%s'%s'", before, terms[i]);
			before = " with ";
		}
	}
}

static void add_cause(struct cs_etm_text *text, const struct cs_etm_plan *plan,
		      const struct cs_etm_cpus *cpus, int err)
{
	switch (err) {
	case ENODEV:
		add(text, "there is no ETM. Check that firmware describes one and that its driver is loaded.");
		break;
	case ENXIO:
		add(text, "no sink can be reached. Check that the drivers of the sinks, funnels and replicators are loaded.");
		break;
	case ENOLINK:
		add_unreachable(text, plan, cpus);
		break;
	case EBUSY:
		add_busy(text, cpus);
		break;
	case ENOSPC:
		add(text, "the trace IDs ran out (111 per sink). Choose the CPUs with -C.");
		break;
	case EXDEV:
		add(text, "a thread's buffer cannot hold both raw TRBE trace and formatted trace.");
		add_common_sink(text, plan);
		break;
	case ENOKEY:
		add(text, "no CoreSight configuration has that configid.");
		break;
	case EACCES:
		add_terms(text, plan);
		add(text, " needs CAP_PERFMON.");
		break;
	case EMEDIUMTYPE:
		add(text, cs_etm_plan__term(plan, "zerocopy") ?
			  "'zerocopy' needs an ETR, and the sink is not one." :
			  "'drain' needs an ETR or an ETF, and the sink is neither.");
		break;
	case EUSERS:
		add(text, "'zerocopy' needs an ETR for each event, and these would share one. Trace one thread with --per-thread, or one CPU with -C.");
		break;
	case EOPNOTSUPP:
		add(text, "the hardware does not support ");
		add_terms(text, plan);
		add(text, ".");
		break;
	default:
		add(text, "a trace driver is being loaded or unloaded. Try again.");
	}
}

/* One line for each cause, with the CPUs that it applies to */
void cs_etm_explain__errors(const struct cs_etm_plan *plan, bool fatal)
{
	struct cs_etm_cpus left = plan->wanted, cpus;
	struct cs_etm_text text;
	int first, cpu, err;

	cs_etm_cpus__for_each(first, &left) {
		err = plan->errors[first];
		if (!err)
			continue;

		bitmap_zero(cpus.bits, MAX_NR_CPUS);
		cs_etm_cpus__for_each(cpu, &left) {
			if (plan->errors[cpu] == err) {
				__set_bit(cpu, cpus.bits);
				__clear_bit(cpu, left.bits);
			}
		}

		text.s[0] = '\0';
		add_cause(&text, plan, &cpus, err);
		pr_err("cs_etm: %s %s: %s\n",
		       fatal ? "cannot trace" :
		       test_bit(first, plan->traced.bits) ? "for now, not tracing" : "not tracing",
		       cs_etm_cpus__text(&cpus).s, text.s);
	}

	if (bitmap_empty(plan->wanted.bits, MAX_NR_CPUS))
		pr_err("cs_etm: none of the CPUs that were asked for is online.\n");
}

void cs_etm_explain__unknown_sink(const char *sink)
{
	struct cs_etm_text sinks = cs_etm_sysfs__sinks();

	if (sinks.s[0])
		pr_err("cs_etm: there is no sink %s. The sinks are: %s. With none named, each CPU uses the best that it can reach.\n",
		       sink, sinks.s);
	else
		pr_err("cs_etm: there is no sink %s, nor any other. Check that the sinks' drivers are loaded.\n",
		       sink);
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

void cs_etm_explain__sinks(const struct cs_etm_plan *plan)
{
	const struct cs_etm_sinks *sinks = &plan->sinks;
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

void cs_etm_explain__memory(const struct cs_etm_plan *plan)
{
	u64 size = (u64)plan->opts->auxtrace_mmap_pages * page_size;
	u64 ram = (u64)sysconf(_SC_PHYS_PAGES) * page_size, fits;
	int areas = plan->per_thread ? perf_thread_map__nr(plan->evsel->core.threads) :
				       (int)bitmap_weight(plan->traced.bits, MAX_NR_CPUS);

	/* Each ETR takes as much again. Leave three quarters for everything else. */
	fits = min_t(u64, size / 2, ram / 4 / (areas + plan->sinks.nr_sinks));
	pr_err("cs_etm: %s for %d AUX area%s of %" PRIu64 " KiB. Try -m ,%luK.\n",
	       plan->generation.s[0] ? "there is not enough memory" :
	       "this kernel gives that error for a sink that is missing or out of reach, as well as for too little memory",
	       areas, areas == 1 ? "" : "s", size / SZ_1K,
	       rounddown_pow_of_two((unsigned long)max_t(u64, fits, page_size) / SZ_1K));
}

void cs_etm_explain__threshold(const struct cs_etm_plan *plan)
{
	u64 asked = cs_etm_plan__term(plan, "cc_threshold"), least, highest = 0;
	struct cs_etm_cpus raised = { };
	int cpu;

	if (!asked || !cs_etm_plan__term(plan, "cycacc") || cs_etm_plan__term(plan, "cc_override"))
		return;

	cs_etm_cpus__for_each(cpu, &plan->traced) {
		least = strtoul(cs_etm_sysfs__source(cpu, "cyc_threshold_min").s, NULL, 16);
		if (least > asked)
			__set_bit(cpu, raised.bits);
		highest = max(highest, least);
	}

	if (highest > asked)
		pr_warning("cs_etm: cc_threshold=%d is raised to the hardware's minimum, %d, on %s. If that minimum is known to be wrong, add cc_override.\n",
			   (int)asked, (int)highest, cs_etm_cpus__text(&raised).s);
}
