/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The trace graph, and the one way to walk it
 */

#ifndef _CORESIGHT_GRAPH_H
#define _CORESIGHT_GRAPH_H

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/mutex.h>
#include <linux/types.h>

/**
 * struct coresight_graph - a set of devices and their connections
 * @lock:	Protects the other members, each device's vertex and out_conns,
 *		and each connection's dest_dev. perf takes it under mmap_lock,
 *		so nothing may be added to sysfs or removed while it is held.
 *		It nests inside coresight_mutex.
 * @devices:	Every device, by vertex.link.
 * @generation:	Grows with every change.
 * @links:	The number of links that have ever been connected.
 * @counted:	The generation for which each vertex.nr_cpus is right.
 * @walks:	The number of walks so far, which names the latest.
 * @visits:	The number of times that they have entered a device.
 * @own_sink:	Gives the sink that is wired to a source alone, or NULL.
 */
struct coresight_graph {
	struct mutex lock;
	struct list_head devices;
	u64 generation;
	u64 links;
	u64 counted;
	u64 walks;
	u64 visits;
	struct coresight_device *(*own_sink)(struct coresight_device *source);
};

/* The machine's graph. Tests make their own. */
extern struct coresight_graph coresight_graph;

/* Hold this guard, and not the bare lock, to change a graph. */
DEFINE_GUARD(coresight_graph_edit, struct coresight_graph *,
	     mutex_lock(&_T->lock), _T->generation++; mutex_unlock(&_T->lock))

enum coresight_walk_order {
	CORESIGHT_DEPTH_FIRST,
	CORESIGHT_BREADTH_FIRST,
};

/**
 * struct coresight_walk - a visit to each device that a source's trace can reach
 * @graph:	The graph. It has room for one walk at a time.
 * @source:	The source.
 * @order:	Outputs are always tried in the order that firmware lists them.
 * @only:	If the caller sets it, says which connections to follow.
 * @own_sink:	The source's own sink, until it has been returned.
 * @at:		The device whose outputs are being tried.
 * @last:	The end of a breadth-first walk's queue.
 */
struct coresight_walk {
	struct coresight_graph *graph;
	struct coresight_device *source;
	enum coresight_walk_order order;
	bool (*only)(struct coresight_connection *conn);
	struct coresight_device *own_sink;
	struct coresight_device *at;
	struct coresight_device *last;
};

void coresight_graph_add(struct coresight_graph *graph,
			 struct coresight_device *csdev);
void coresight_graph_remove(struct coresight_graph *graph,
			    struct coresight_device *csdev);
void coresight_walk_start(struct coresight_walk *walk,
			  struct coresight_graph *graph,
			  struct coresight_device *source,
			  enum coresight_walk_order order);
void coresight_walk_include(struct coresight_walk *walk,
			    struct coresight_device *csdev);
struct coresight_device *coresight_walk_next(struct coresight_walk *walk);

static inline bool coresight_can_be_sink(struct coresight_device *csdev)
{
	return csdev->type == CORESIGHT_DEV_TYPE_SINK ||
	       csdev->type == CORESIGHT_DEV_TYPE_LINKSINK;
}

#endif
