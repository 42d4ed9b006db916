/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Placing trace among the records of forks, execs and mappings
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_TIMELINE_H__
#define INCLUDE__UTIL_PERF_CS_ETM_TIMELINE_H__

#include "cs-etm-history.h"

struct auxtrace_buffer;
struct hashmap;
struct thread;

/**
 * struct cs_etm_block - the trace of one AUX record
 * @span:	It was all made in this time.
 * @follows:	The tick of the previous block of its lane.
 * @cpu:	The CPU that collected it.
 * @tid:	The task that was running there.
 * @overlaps:	The next block of its lane may have begun before its record was written.
 * @buffer:	Its bytes, if they are in the file.
 * @queue:	The queue that has @buffer.
 * @lane:	The blocks of a lane follow one another in time.
 */
struct cs_etm_block {
	struct cs_etm_span span;
	u64 follows;
	int cpu;
	pid_t tid;
	bool overlaps;
	struct auxtrace_buffer *buffer;
	struct cs_etm_queue *queue;
	unsigned long lane;
};

struct cs_etm_timeline {
	struct cs_etm_history history;
	/* Block 0 stands for trace that has no AUX record. */
	struct cs_etm_block *blocks;
	size_t nr_blocks, room, dated;
	/* The number of each block, by the offset of its end */
	struct hashmap *by_end;
	/* That of each lane's last dated block */
	struct intlist *lanes;
};

#define CS_ETM_VIEW_PAGES	16

/* A thread at one moment, at which it was in one of the lives from @oldest to @newest */
struct cs_etm_view {
	struct cs_etm_life *oldest, *newest;
	struct cs_etm_span span;
	struct cs_etm_moment moment;
	struct cs_etm_page {
		u64 last_byte;
		struct cs_etm_mapped mapped;
		struct cs_etm_life *life;
	} pages[CS_ETM_VIEW_PAGES];
};

int cs_etm_timeline__init(struct cs_etm_timeline *timeline, struct machine *machine);
void cs_etm_timeline__exit(struct cs_etm_timeline *timeline);
int cs_etm_timeline__note(struct cs_etm_timeline *timeline, const union perf_event *event,
			  const struct perf_sample *sample);
u32 cs_etm_timeline__block(struct cs_etm_timeline *timeline, const struct auxtrace_buffer *buffer,
			   bool per_thread);
void cs_etm_timeline__bind(struct cs_etm_timeline *timeline, struct cs_etm_queue *queue,
			   struct list_head *buffers, unsigned long lane, bool per_thread);
int cs_etm_timeline__next_to_search(struct cs_etm_timeline *timeline);
int cs_etm_timeline__view(struct cs_etm_timeline *timeline, struct thread *thread, int cpu,
			  struct cs_etm_moment moment, struct cs_etm_view *view);

void cs_etm_view__search(struct cs_etm_view *view, struct machine *machine, u64 address);
struct cs_etm_mapped cs_etm_view__find(struct cs_etm_view *view, u64 address);
int cs_etm_view__show(struct cs_etm_view *view, struct thread *thread, u64 address);

#endif
