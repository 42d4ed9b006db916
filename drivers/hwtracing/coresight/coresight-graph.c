// SPDX-License-Identifier: GPL-2.0
/*
 * Walking the trace graph
 *
 * Firmware describes the graph, so it may have loops, and the number of routes
 * through it doubles with each diamond:
 *
 *                  +-> link -+
 *   -> replicator -+         +-> funnel ->
 *                  +-> link -+
 *
 * A walk therefore enters each device once and tries each connection once. Its
 * state is in the devices, so it neither recurses nor allocates. It reads no
 * register.
 */

#include <linux/coresight.h>
#include <linux/export.h>
#include <linux/list.h>
#include <linux/lockdep.h>
#include <linux/property.h>

#include "coresight-graph.h"
#include "coresight-priv.h"

static struct coresight_device *coresight_cpu_sink(struct coresight_device *source)
{
	if (!coresight_is_percpu_source(source))
		return NULL;

	return coresight_get_percpu_sink(source->cpu);
}

struct coresight_graph coresight_graph = {
	.lock = __MUTEX_INITIALIZER(coresight_graph.lock),
	.devices = LIST_HEAD_INIT(coresight_graph.devices),
	.own_sink = coresight_cpu_sink,
};

/**
 * coresight_graph_add() - add a device, before anything is connected to it
 * @graph: The graph.
 * @csdev: The device.
 *
 * Context: Takes the graph's lock.
 */
void coresight_graph_add(struct coresight_graph *graph,
			 struct coresight_device *csdev)
{
	csdev->vertex.principal =
		fwnode_property_present(dev_fwnode(&csdev->dev), "arm,principal-sink");

	guard(coresight_graph_edit)(graph);
	list_add_tail(&csdev->vertex.link, &graph->devices);
}
EXPORT_SYMBOL_GPL(coresight_graph_add);

/**
 * coresight_graph_remove() - remove a device to which nothing is connected now
 * @graph: The graph.
 * @csdev: The device. Its pdata may be freed afterwards.
 *
 * Context: Takes the graph's lock.
 */
void coresight_graph_remove(struct coresight_graph *graph,
			    struct coresight_device *csdev)
{
	guard(coresight_graph_edit)(graph);
	list_del(&csdev->vertex.link);
	csdev->vertex.removed = true;
}
EXPORT_SYMBOL_GPL(coresight_graph_remove);

static void coresight_walk_enter(struct coresight_walk *walk,
				 struct coresight_device *csdev,
				 struct coresight_device *from,
				 struct coresight_connection *via)
{
	struct coresight_vertex *vertex = &csdev->vertex;

	walk->graph->visits++;
	vertex->walk = walk->graph->walks;
	vertex->from = from;
	vertex->via = via;
	vertex->queued = NULL;
	vertex->next_out = 0;
	vertex->hops = from ? from->vertex.hops + 1 : 0;

	if (walk->order == CORESIGHT_DEPTH_FIRST || !walk->last)
		walk->at = csdev;
	else
		walk->last->vertex.queued = csdev;
	walk->last = csdev;
}

/**
 * coresight_walk_start() - begin a walk, which ends the graph's last one
 * @walk: Filled in.
 * @graph: The graph.
 * @source: Where to start. If it has been removed, it reaches nothing.
 * @order: The order in which to visit.
 *
 * Context: The graph's lock must be held until the walk's results are used.
 */
void coresight_walk_start(struct coresight_walk *walk,
			  struct coresight_graph *graph,
			  struct coresight_device *source,
			  enum coresight_walk_order order)
{
	lockdep_assert_held(&graph->lock);

	*walk = (struct coresight_walk) {
		.graph = graph,
		.source = source,
		.order = order,
	};
	graph->walks++;
	if (source->vertex.removed)
		return;

	walk->own_sink = graph->own_sink(source);
	coresight_walk_enter(walk, source, NULL, NULL);
}
EXPORT_SYMBOL_GPL(coresight_walk_start);

/**
 * coresight_walk_include() - make a breadth-first walk start from here as well
 * @walk: A walk that has only just been started.
 * @csdev: The device. coresight_walk_next() will not return it.
 *
 * Context: The graph's lock must be held.
 */
void coresight_walk_include(struct coresight_walk *walk,
			    struct coresight_device *csdev)
{
	if (csdev->vertex.walk != walk->graph->walks)
		coresight_walk_enter(walk, csdev, NULL, NULL);
}

static bool coresight_walk_follows(struct coresight_walk *walk,
				   struct coresight_connection *conn)
{
	struct coresight_device *to = conn->dest_dev;

	if (!to || to->type == CORESIGHT_DEV_TYPE_HELPER ||
	    to->vertex.walk == walk->graph->walks ||
	    (walk->only && !walk->only(conn)))
		return false;

	/* Unlike filter_src_dev, this does not depend on the probe order. */
	return !conn->filter_src_fwnode ||
	       conn->filter_src_fwnode == dev_fwnode(&walk->source->dev);
}

/**
 * coresight_walk_next() - reach one more link or sink
 * @walk: The walk.
 *
 * The source's own sink comes first. The device's vertex says how it was
 * reached: by a shortest route if the walk is breadth-first.
 *
 * Context: The graph's lock must be held.
 * Return: The device, or NULL when there are no more.
 */
struct coresight_device *coresight_walk_next(struct coresight_walk *walk)
{
	struct coresight_device *at = walk->own_sink;
	struct coresight_connection *conn;

	if (at) {
		walk->own_sink = NULL;
		coresight_walk_enter(walk, at, walk->source, NULL);
		return at;
	}

	while ((at = walk->at)) {
		/* Trace ends at a sink, unless that can also be a link. */
		if (at->type == CORESIGHT_DEV_TYPE_SINK ||
		    at->vertex.next_out == at->pdata->nr_outconns) {
			walk->at = walk->order == CORESIGHT_DEPTH_FIRST ?
				   at->vertex.from : at->vertex.queued;
			continue;
		}

		conn = at->pdata->out_conns[at->vertex.next_out++];
		if (coresight_walk_follows(walk, conn)) {
			coresight_walk_enter(walk, conn->dest_dev, at, conn);
			return conn->dest_dev;
		}
	}

	return NULL;
}
EXPORT_SYMBOL_GPL(coresight_walk_next);
