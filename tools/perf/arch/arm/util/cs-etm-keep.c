// SPDX-License-Identifier: GPL-2.0
/*
 * Turn on the terms that keep the whole trace, where the user has not set them
 *
 * "drain" empties the sink before it wraps, and "hold" has the program wait until
 * perf has emptied the AUX area. A term that perf chooses is never an error.
 */

#include <errno.h>
#include <linux/time64.h>
#include <perf/cpumap.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/evsel_config.h"
#include "../../../util/pmu.h"
#include "../../../util/record.h"
#include "cs-etm-explain.h"
#include "cs-etm-keep.h"

/* Each of these terms is a bit of config3. It is 0 if this kernel lacks it. */
static u64 term_bit(const struct cs_etm_plan *plan, const char *name)
{
	return perf_pmu__format_bits(plan->evsel->pmu, name);
}

static bool is_typed(const struct cs_etm_plan *plan, const char *name)
{
	struct evsel_config_term *term = evsel__get_config_term(plan->evsel, USR_CHG_CONFIG3);

	return term && (term->val.cfg_chg & term_bit(plan, name));
}

/* The kernel judges the terms before it says that a sink is busy. */
static bool accepts(const struct cs_etm_plan *plan, int cpu, const char *name)
{
	int fd;

	if (!term_bit(plan, name))
		return false;

	fd = cs_etm_plan__open(plan, cpu, term_bit(plan, name));
	if (fd < 0)
		return errno != EMEDIUMTYPE && errno != EOPNOTSUPP;

	close(fd);
	return true;
}

static struct cs_etm_cpus accepting(const struct cs_etm_plan *plan, const char *name)
{
	struct cs_etm_cpus cpus = { };
	int cpu;

	cs_etm_cpus__for_each(cpu, &plan->traced) {
		if (accepts(plan, cpu, name))
			__set_bit(cpu, cpus.bits);
	}

	return cpus;
}

static bool all_accept(const struct cs_etm_plan *plan, const char *name)
{
	struct cs_etm_cpus cpus = accepting(plan, name);

	return bitmap_equal(cpus.bits, plan->traced.bits, MAX_NR_CPUS);
}

static bool starts_command(const struct cs_etm_plan *plan)
{
	struct target target = plan->opts->target;

	return target__none(&target);
}

static bool follows_tasks(const struct cs_etm_plan *plan)
{
	const struct target *target = &plan->opts->target;

	return !plan->evsel->cgrp &&
	       (plan->per_thread || !(target->system_wide || target->cpu_list));
}

/* A kernel with no "drain" does not show its choice of sink, but prefers these. */
static bool all_have_trbes(const struct cs_etm_plan *plan)
{
	char name[32];
	int cpu;

	cs_etm_cpus__for_each(cpu, &plan->traced) {
		snprintf(name, sizeof(name), "trbe%d", cpu);
		if (!cs_etm_sysfs__sink_id(name))
			return false;
	}

	return !plan->named_id;
}

/* The kernel holds no task of another user, even for root. */
static bool has_own_tasks(const struct cs_etm_plan *plan)
{
	struct perf_thread_map *threads = plan->evsel->core.threads;
	struct stat task;
	char path[32];

	for (int i = 0; i < perf_thread_map__nr(threads); i++) {
		snprintf(path, sizeof(path), "/proc/%d", perf_thread_map__pid(threads, i));
		if (!stat(path, &task) && task.st_uid == geteuid())
			return true;
	}

	return starts_command(plan);
}

static void choose_drain(struct cs_etm_plan *plan)
{
	struct cs_etm_cpus able = accepting(plan, "drain"), rest = plan->traced;
	int cpu;

	cs_etm_cpus__for_each(cpu, &able)
		__clear_bit(cpu, rest.bits);

	if (bitmap_empty(rest.bits, MAX_NR_CPUS)) {
		plan->evsel->core.attr.config3 |= term_bit(plan, "drain");
		return;
	}

	if (!term_bit(plan, "drain")) {
		if (!all_have_trbes(plan))
			pr_warning("cs_etm: this kernel cannot empty an ETR or ETF while tracing, so a long run may keep only its end.\n");
		return;
	}

	if (!bitmap_empty(able.bits, MAX_NR_CPUS) && all_accept(plan, "trydrain"))
		plan->evsel->core.attr.config3 |= term_bit(plan, "trydrain");
	else
		rest = plan->traced;

	pr_warning("cs_etm: the sink cannot be emptied while tracing on %s, so a long run there keeps only its end.\n",
		   cs_etm_cpus__text(&rest).s);
}

static void choose_hold(struct cs_etm_plan *plan)
{
	if (all_accept(plan, "hold"))
		plan->evsel->core.attr.config3 |= term_bit(plan, "hold");
	else
		pr_warning("cs_etm: this kernel cannot make the program wait, so trace is lost if perf falls behind.\n");
}

/* Set the event's terms and @plan->drained. Fails only for a term that was typed. */
int cs_etm_keep__choose(struct cs_etm_plan *plan)
{
	const struct record_opts *opts = plan->opts;

	if (cs_etm_plan__term(plan, "hold") && !follows_tasks(plan)) {
		pr_err("cs_etm: 'hold' needs a command or -p, and cannot be used with -a, -C or -G.\n");
		return -EINVAL;
	}

	/* By the time that advice is given, they may have gone. */
	plan->own_tasks = follows_tasks(plan) && has_own_tasks(plan);

	if (!opts->auxtrace_snapshot_mode && !is_typed(plan, "drain") &&
	    !is_typed(plan, "trydrain"))
		choose_drain(plan);

	if (cs_etm_plan__term(plan, "drain"))
		plan->drained = plan->traced;
	else if (cs_etm_plan__term(plan, "trydrain"))
		plan->drained = accepting(plan, "drain");
	else
		return 0;

	if (!opts->auxtrace_snapshot_mode && !is_typed(plan, "hold") &&
	    starts_command(plan) && follows_tasks(plan))
		choose_hold(plan);

	return 0;
}

bool cs_etm_keep__could_drain(const struct cs_etm_plan *plan)
{
	return bitmap_empty(plan->drained.bits, MAX_NR_CPUS) && all_accept(plan, "drain");
}

bool cs_etm_keep__could_hold(const struct cs_etm_plan *plan)
{
	return !cs_etm_plan__term(plan, "hold") && plan->own_tasks && all_accept(plan, "hold");
}

/* The event counts the nanoseconds for which its tasks were held. */
void cs_etm_keep__report(const struct cs_etm_plan *plan)
{
	struct perf_evsel *evsel = &plan->evsel->core;
	int cpus = perf_cpu_map__nr(evsel->cpus);
	struct perf_counts_values counts;
	u64 held = 0;

	if (quiet || !cs_etm_plan__term(plan, "hold"))
		return;

	for (int cpu = 0; cpu < cpus; cpu++) {
		for (int thread = 0; thread < perf_thread_map__nr(evsel->threads); thread++) {
			if (!perf_evsel__read(evsel, cpu, thread, &counts))
				held += counts.val;
		}
	}

	if (held)
		fprintf(stderr, "[ perf record: Threads were held for %.3f ms in all, to keep their trace ]\n",
			(double)held / NSEC_PER_MSEC);
}
