/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the CoreSight core keeps in each device to search the trace graph.
 * Drivers must not use it.
 */

#ifndef _LINUX_CORESIGHT_VERTEX_H
#define _LINUX_CORESIGHT_VERTEX_H

#include <linux/types.h>

struct coresight_connection;
struct coresight_device;

/**
 * struct coresight_vertex - a device's place in the trace graph
 * @link:	In the graph's list of devices.
 * @removed:	The device has been unregistered, and its pdata is gone.
 * @principal:	Firmware prefers this sink.
 * @walk:	The last walk that reached it. The next five are that walk's.
 * @from:	The device from which it was reached.
 * @via:	The connection by which it was reached; NULL for a CPU's own sink.
 * @queued:	The next device in a breadth-first walk's queue.
 * @next_out:	The first output that has not been tried.
 * @hops:	The number of connections back to the source.
 * @rank:	A sink's place among the candidates that were last ranked.
 * @distance:	Its hops from the source for which they were ranked.
 * @nr_cpus:	The number of CPUs that can reach it, when last counted.
 *
 * Protected by the graph's lock. All zeroes is a valid state.
 */
struct coresight_vertex {
	struct list_head link;
	bool removed;
	bool principal;

	u64 walk;
	struct coresight_device *from;
	struct coresight_connection *via;
	struct coresight_device *queued;
	int next_out;
	int hops;

	struct list_head rank;
	int distance;
	int nr_cpus;
};

#endif
