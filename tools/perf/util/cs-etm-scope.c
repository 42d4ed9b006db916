// SPDX-License-Identifier: GPL-2.0
/*
 * Leaving out the trace whose samples the tool would drop
 *
 * The decoder starts afresh at each block, and the other records say when a block was
 * made and which threads ran meanwhile. The tool still sifts the samples itself, so a
 * block is decoded whenever there is doubt.
 */

#include <errno.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "auxtrace.h"
#include "cs-etm-clock.h"
#include "cs-etm-scope.h"
#include "evlist.h"
#include "evsel.h"
#include "intlist.h"
#include "machine.h"
#include "perf.h"
#include "symbol_conf.h"
#include "thread.h"
#include "time-utils.h"

/* The kernel changes the context ID at most this long before or after a switch's record. */
#define SWITCH_TIME	NSEC_PER_MSEC

struct search {
	struct intlist *tids;
	struct cs_etm_history *history;
};

static bool is_chosen(pid_t pid, pid_t tid)
{
	return (!symbol_conf.pid_list || intlist__has_entry(symbol_conf.pid_list, pid)) &&
	       (!symbol_conf.tid_list || intlist__has_entry(symbol_conf.tid_list, tid));
}

static int add_thread(struct thread *thread, void *data)
{
	struct search *search = data;
	struct int_node *node;

	if (!is_chosen(thread__pid(thread), thread__tid(thread)))
		return 0;

	node = intlist__findnew(search->tids, thread__tid(thread));
	if (node)
		node->priv = cs_etm_history__task(search->history, thread__pid(thread),
						  thread__tid(thread));

	return node && node->priv ? 0 : -ENOMEM;
}

/* Call this when all records have been read, and the clock has been fitted. */
int cs_etm_scope__narrow(struct cs_etm_scope *scope, const struct itrace_synth_opts *opts,
			 struct cs_etm_history *history, const struct cs_etm_clock *clock)
{
	/* A call stack is built from all that a thread has done, on any CPU. */
	scope->from_start = opts->callchain || opts->thread_stack || opts->initial_skip;
	if (scope->from_start)
		scope->cpus = NULL;

	if (!clock->kind || opts->use_timestamp)
		scope->nr_times = 0;
	if (clock->kind == CS_ETM_CLOCK_EXACT)
		scope->slack = CS_ETM_CLOCK_BELIEF;

	/* Trace of a thread that is not known is shown as the idle one's. */
	if (scope->from_start || history->incomplete || is_chosen(0, 0))
		return 0;

	/* A report's percentages count the other threads too. */
	if (!opts->default_no_sample && !symbol_conf.filter_relative)
		return 0;

	scope->tids = intlist__new(NULL);
	if (!scope->tids)
		return -ENOMEM;

	return machine__for_each_thread(history->machine, add_thread,
					&(struct search) { scope->tids, history });
}

static bool has_time(const struct cs_etm_scope *scope, u64 after, u64 before)
{
	for (int i = 0; i < scope->nr_times; i++) {
		const struct perf_time_interval *wanted = &scope->times[i];

		if ((scope->from_start || !before || before + scope->slack >= wanted->start) &&
		    (!wanted->end || after <= wanted->end + scope->slack))
			return true;
	}

	return !scope->nr_times;
}

static bool has_thread(const struct cs_etm_scope *scope, const struct cs_etm_history *history,
		       struct cs_etm_span span, int cpu)
{
	u64 after = cs_etm_history__time(history, span.after);
	u64 before = cs_etm_history__time(history, span.before);
	struct int_node *node;

	if (!before)
		return true;

	span.after = after > SWITCH_TIME ? cs_etm_history__tick(history, after - SWITCH_TIME) : 0;
	span.before = cs_etm_history__tick(history, before + SWITCH_TIME);
	intlist__for_each_entry(node, scope->tids) {
		if (cs_etm_task__may_visit(node->priv, cpu, span))
			return true;
	}

	return false;
}

/* Whether to decode what @cpu has in a block. With -1, that is any CPU. */
bool cs_etm_scope__has(const struct cs_etm_scope *scope, const struct cs_etm_timeline *timeline,
		       u32 nr, int cpu)
{
	const struct cs_etm_history *history = &timeline->history;
	struct cs_etm_span span = cs_etm_timeline__span(timeline, nr, cpu);

	if (!has_time(scope, cs_etm_history__time(history, span.after),
		      cs_etm_history__time(history, span.before)))
		return false;
	if (cpu < 0)
		return true;
	if (scope->cpus && cpu < MAX_NR_CPUS && !test_bit(cpu, scope->cpus))
		return false;

	return !scope->tids || has_thread(scope, history, span, cpu);
}

/* If user space was not traced, the search for a program's start would read to the end. */
bool cs_etm_scope__has_user(struct evlist *evlist, u32 pmu_type)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->core.attr.type == pmu_type && !evsel->core.attr.exclude_user)
			return true;
	}

	return false;
}

void cs_etm_scope__exit(struct cs_etm_scope *scope)
{
	intlist__delete(scope->tids);
}
