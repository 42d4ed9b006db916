/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counting the branches from each address, for a tool that only counts them
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_TALLY_H__
#define INCLUDE__UTIL_PERF_CS_ETM_TALLY_H__

#include "cs-etm-timeline.h"

struct perf_session;
struct thread;

/**
 * struct cs_etm_tally - a stream's branches that have had no sample yet
 * @session:	Where the samples go.
 * @id:		Their event.
 * @thread:	The thread that took them all.
 * @view:	As it was then.
 * @cpu:	Its CPU.
 * @counts:	A hash table of the branches.
 * @used:	The places in it that are taken.
 * @nr_used:	How many there are.
 */
struct cs_etm_tally {
	struct perf_session *session;
	u64 id;
	struct thread *thread;
	struct cs_etm_view view;
	int cpu;
	struct cs_etm_count *counts;
	u16 *used;
	u32 nr_used;
};

int cs_etm_tally__switch(struct cs_etm_tally *tally, struct thread *thread,
			 const struct cs_etm_view *view, int cpu);
int cs_etm_tally__add(struct cs_etm_tally *tally, u64 address);
int cs_etm_tally__add_runs(struct cs_etm_tally *tally, struct cs_etm_packet_queue *queue, u32 nr);
int cs_etm_tally__flush(struct cs_etm_tally *tally);
void cs_etm_tally__exit(struct cs_etm_tally *tally);

#endif
