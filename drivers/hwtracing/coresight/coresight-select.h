/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Choosing a sink for a source
 */

#ifndef _CORESIGHT_SELECT_H
#define _CORESIGHT_SELECT_H

#include <linux/coresight.h>
#include <linux/list.h>

#include "coresight-graph.h"

/* Walk the list that coresight_select_rank() fills, best sink first. */
#define coresight_for_each_ranked(sink, sinks) \
	list_for_each_entry(sink, sinks, vertex.rank)

const char *coresight_select_rank(struct coresight_graph *graph,
				  struct coresight_device *source,
				  enum cs_mode mode, struct list_head *sinks);
struct coresight_device *coresight_select_sink(struct coresight_device *source,
					       enum cs_mode mode);

/* A TPIU or a dummy sink keeps no trace, so it is never chosen. */
static inline bool coresight_is_candidate(struct coresight_device *csdev)
{
	return coresight_can_be_sink(csdev) &&
	       csdev->subtype.sink_subtype >= CORESIGHT_DEV_SUBTYPE_SINK_BUFFER;
}

#endif
