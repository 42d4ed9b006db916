// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing a sink for a source
 *
 * The choice depends on the graph alone: not on probe order, names, or who is
 * tracing. So it can be asked for beforehand, and a busy sink is never routed
 * around, which could put one user's trace in another's buffer. Nothing is
 * remembered from one generation of the graph to the next.
 *
 * Documentation/trace/coresight/coresight-sink-selection.rst has the rule.
 */

#include <linux/array_size.h>
#include <linux/coresight.h>
#include <linux/export.h>
#include <linux/list.h>
#include <linux/list_sort.h>

#include "coresight-graph.h"
#include "coresight-priv.h"
#include "coresight-select.h"

#define CREATE_TRACE_POINTS
#include <trace/events/coresight.h>

/*
 * This takes a walk from every CPU, so it is done only to break a tie, and
 * once for all the sinks. Walking back from a sink would be no simpler: with
 * filter-source, whether a connection is open depends on who is asking.
 */
static void coresight_count_cpus(struct coresight_graph *graph)
{
	struct coresight_device *source, *csdev;
	struct coresight_walk walk;

	if (graph->counted == graph->generation)
		return;
	graph->counted = graph->generation;

	list_for_each_entry(csdev, &graph->devices, vertex.link)
		csdev->vertex.nr_cpus = 0;

	list_for_each_entry(source, &graph->devices, vertex.link) {
		if (!coresight_is_percpu_source(source))
			continue;

		coresight_walk_start(&walk, graph, source,
				     CORESIGHT_BREADTH_FIRST);
		while ((csdev = coresight_walk_next(&walk)))
			csdev->vertex.nr_cpus++;
	}
}

static int cost_per_cpu(struct coresight_graph *graph,
			struct coresight_device *sink)
{
	return !coresight_is_percpu_sink(sink);
}

static int cost_firmware(struct coresight_graph *graph,
			 struct coresight_device *sink)
{
	return !sink->vertex.principal;
}

static int cost_class(struct coresight_graph *graph,
		      struct coresight_device *sink)
{
	return sink->subtype.sink_subtype == CORESIGHT_DEV_SUBTYPE_SINK_BUFFER;
}

static int cost_closest(struct coresight_graph *graph,
			struct coresight_device *sink)
{
	return sink->vertex.distance;
}

static int cost_least_shared(struct coresight_graph *graph,
			     struct coresight_device *sink)
{
	coresight_count_cpus(graph);
	return sink->vertex.nr_cpus;
}

/* The first line on which two sinks differ decides, for the lower cost. */
static const struct coresight_rule_line {
	const char *reason;
	int (*cost)(struct coresight_graph *graph,
		    struct coresight_device *sink);
} coresight_rule[] = {
	{ "per-cpu", cost_per_cpu },
	{ "firmware", cost_firmware },
	{ "class", cost_class },
	{ "closest", cost_closest },
	{ "least-shared", cost_least_shared },
};

static int coresight_compare(struct coresight_graph *graph,
			     const struct list_head *a,
			     const struct list_head *b, const char **reason)
{
	struct coresight_device *one, *other;
	int i, difference;

	one = list_entry(a, struct coresight_device, vertex.rank);
	other = list_entry(b, struct coresight_device, vertex.rank);

	for (i = 0; i < ARRAY_SIZE(coresight_rule); i++) {
		difference = coresight_rule[i].cost(graph, one) -
			     coresight_rule[i].cost(graph, other);
		if (difference) {
			*reason = coresight_rule[i].reason;
			return difference;
		}
	}

	/* The sort is stable, so the one that was found first stays first. */
	*reason = "order";
	return 0;
}

static int coresight_rank_cmp(void *graph, const struct list_head *a,
			      const struct list_head *b)
{
	const char *reason;

	return coresight_compare(graph, a, b, &reason);
}

/**
 * coresight_select_rank() - list the sinks that a source can use, best first
 * @graph: The graph.
 * @source: The source.
 * @mode: Who would use them. Only perf can use a per-CPU sink.
 * @sinks: An empty list, for coresight_for_each_ranked().
 *
 * Context: The graph's lock must be held until the list has been used.
 * Return: The word for what sets the best above the next, or "" if the list
 * is empty.
 */
const char *coresight_select_rank(struct coresight_graph *graph,
				  struct coresight_device *source,
				  enum cs_mode mode, struct list_head *sinks)
{
	struct coresight_device *csdev;
	struct coresight_walk walk;
	const char *reason;

	coresight_walk_start(&walk, graph, source, CORESIGHT_BREADTH_FIRST);
	while ((csdev = coresight_walk_next(&walk))) {
		if (!coresight_is_candidate(csdev) ||
		    (mode != CS_MODE_PERF && coresight_is_percpu_sink(csdev)))
			continue;

		/* Counting CPUs starts other walks, which overwrite hops. */
		csdev->vertex.distance = csdev->vertex.hops;
		list_add_tail(&csdev->vertex.rank, sinks);
	}

	if (list_empty(sinks))
		return "";
	if (list_is_singular(sinks))
		return "only";

	list_sort(graph, sinks, coresight_rank_cmp);
	coresight_compare(graph, sinks->next, sinks->next->next, &reason);
	return reason;
}
EXPORT_SYMBOL_GPL(coresight_select_rank);

/**
 * coresight_select_sink() - choose the sink for a session that names none
 * @source: The source.
 * @mode: The kind of session.
 *
 * No reference is taken. Unless coresight_mutex is held, the result is only
 * good for passing to coresight_build_path(), which looks for it in the graph.
 *
 * Context: Takes the graph's lock.
 * Return: The sink, or NULL if there is none.
 */
struct coresight_device *coresight_select_sink(struct coresight_device *source,
					       enum cs_mode mode)
{
	struct coresight_graph *graph = &coresight_graph;
	struct coresight_device *sink;
	const char *reason;
	LIST_HEAD(sinks);
	u64 visits;

	guard(mutex)(&graph->lock);
	visits = graph->visits;
	reason = coresight_select_rank(graph, source, mode, &sinks);
	sink = list_first_entry_or_null(&sinks, struct coresight_device,
					vertex.rank);
	trace_coresight_select_sink(source, sink, reason, mode,
				    graph->visits - visits);

	return sink;
}

/**
 * coresight_find_default_sink() - coresight_select_sink(), for perf
 * @csdev: The source.
 *
 * Context: Takes the graph's lock.
 * Return: The sink, or NULL if there is none.
 */
struct coresight_device *
coresight_find_default_sink(struct coresight_device *csdev)
{
	return coresight_select_sink(csdev, CS_MODE_PERF);
}
EXPORT_SYMBOL_GPL(coresight_find_default_sink);
