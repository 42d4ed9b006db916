// SPDX-License-Identifier: GPL-2.0
/* Tell the user which CPUs a plan cannot trace, why, and what would work. */

#include <errno.h>
#include <linux/kernel.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "../../../util/debug.h"
#include "cs-etm-explain.h"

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
static void explain_errors(const struct cs_etm_plan *plan)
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
		       plan->hopeless ? "cannot trace" :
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

/* Says nothing if every CPU that was asked for will be traced. */
void cs_etm_explain__plan(const struct cs_etm_plan *plan)
{
	char id[32];

	if (plan->named_id && !plan->named.s[0]) {
		scnprintf(id, sizeof(id), "with ID %#x", plan->named_id);
		cs_etm_explain__unknown_sink(id);
	} else {
		explain_errors(plan);
	}
}
