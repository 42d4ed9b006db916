/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Placing trace among the records of forks, execs and mappings
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_TIMELINE_H__
#define INCLUDE__UTIL_PERF_CS_ETM_TIMELINE_H__

#include <linux/bitmap.h>

#include "cs-etm-history.h"

struct auxtrace_buffer;
struct hashmap;
struct perf_session;
struct thread;

/**
 * struct cs_etm_block - the trace of one AUX record
 * @span:	It was all made in this time.
 * @previous:	The number of the block before it in its lane.
 * @cpu:	The CPU that collected it.
 * @tid:	The task that was running there.
 * @alone:	Only that task's trace goes to its lane.
 * @lossy:	Trace was lost just before it or just after.
 * @losses:	How many records up to its own tell of a loss.
 * @snapshot_size: In snapshot mode, how many bytes it had. Otherwise 0.
 * @buffer:	Its bytes, if they are in the file.
 * @queue:	The queue that has @buffer.
 * @ids:	A bit for each trace ID that may be in it, once bit 0 is set.
 * @decoded:	How many of its bytes some stream has decoded.
 * @lane:	The blocks of a lane follow one another in time.
 */
struct cs_etm_block {
	struct cs_etm_span span;
	u32 previous;
	int cpu;
	pid_t tid;
	bool alone;
	bool lossy;
	u32 losses;
	u64 snapshot_size;
	struct auxtrace_buffer *buffer;
	struct cs_etm_queue *queue;
	DECLARE_BITMAP(ids, 128);
	size_t decoded;
	unsigned long lane;
};

struct cs_etm_timeline {
	struct cs_etm_history history;
	/* Block 0 stands for none. */
	struct cs_etm_block *blocks;
	size_t nr_blocks, room, dated;
	u32 losses;
	/* The number of each block, by the offset of its end */
	struct hashmap *by_end;
	/* That of each lane's last dated block */
	struct intlist *lanes;
	/* How often a thread has been given back a name or mapping */
	u64 shows;
	u64 last_view;
};

#define CS_ETM_VIEW_PAGES	16

/* A thread at one moment, at which it was in one of the lives from @oldest to @newest */
struct cs_etm_view {
	struct cs_etm_timeline *timeline;
	/* It gets a new one when an address may mean something else. */
	u64 number;
	struct cs_etm_task *task;
	struct cs_etm_life *oldest, *newest;
	struct cs_etm_span span;
	u64 own, likely;
	pid_t tid;
	struct cs_etm_moment moment;
	/* The last moment at which a program's start was looked for */
	struct cs_etm_moment searched;
	struct cs_etm_page {
		struct cs_etm_mapped mapped;
		struct cs_etm_life *life;
		/* This thread had all of it when the timeline had that many shows. */
		const struct thread *shown;
		u64 shows;
	} pages[CS_ETM_VIEW_PAGES];
	unsigned int pages_found;
};

int cs_etm_timeline__init(struct cs_etm_timeline *timeline, struct machine *machine);
void cs_etm_timeline__exit(struct cs_etm_timeline *timeline);
int cs_etm_timeline__note(struct cs_etm_timeline *timeline, const union perf_event *event,
			  const struct perf_sample *sample);
int cs_etm_timeline__bind(struct cs_etm_timeline *timeline, struct cs_etm_queue *queue,
			  struct list_head *buffers, unsigned long lane, bool per_thread,
			  bool alone);
struct cs_etm_span cs_etm_timeline__span(const struct cs_etm_timeline *timeline, u32 nr, int cpu);
bool cs_etm_timeline__has_trace(const struct cs_etm_timeline *timeline);
bool cs_etm_timeline__has_loss(const struct cs_etm_timeline *timeline, u32 a, u32 b);
int cs_etm_timeline__next_to_search(struct cs_etm_timeline *timeline);
int cs_etm_timeline__view(struct cs_etm_timeline *timeline, struct thread *thread, int cpu,
			  struct cs_etm_moment moment, struct cs_etm_when when,
			  struct cs_etm_view *view);

bool cs_etm_block__has_id(struct cs_etm_block *block, int fd, u8 id);

void cs_etm_view__search(struct cs_etm_view *view, struct machine *machine, u64 address, bool ran);
struct cs_etm_mapped cs_etm_view__find(struct cs_etm_view *view, u64 address);
int cs_etm_view__show(struct cs_etm_view *view, struct thread *thread, u64 address,
		      struct perf_session *inject);
u64 cs_etm_view__limit(struct cs_etm_view *view, const struct cs_etm_history *history,
		       u64 address, u64 time, u64 error);

#endif
