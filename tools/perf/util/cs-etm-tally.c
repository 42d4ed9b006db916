// SPDX-License-Identifier: GPL-2.0
/*
 * Counting the branches from each address, for a tool that only counts them
 *
 * This is for the host's own trace, in which an address says whose code it is.
 */

#include <errno.h>
#include <linux/bits.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "cs-etm-run.h"
#include "cs-etm-tally.h"
#include "event.h"
#include "machine.h"
#include "sample.h"
#include "session.h"
#include "thread.h"

#define PLACE_BITS	15
#define PLACES		BIT(PLACE_BITS)
#define MAX_USED	(PLACES / 2)

struct cs_etm_count {
	u64 address;
	u32 branches;
};

static int deliver(struct cs_etm_tally *tally, const struct cs_etm_count *count)
{
	u64 kernel = min(machine__kernel_start(&tally->session->machines.host), (u64)1 << 63);
	union perf_event event;
	struct perf_sample sample;
	int err;

	perf_sample__init(&sample, /*all=*/true);
	sample.ip = count->address;
	sample.pid = thread__pid(tally->thread);
	sample.tid = thread__tid(tally->thread);
	sample.id = tally->id;
	sample.stream_id = tally->id;
	sample.period = count->branches;
	sample.repeats = count->branches - 1;
	sample.cpu = tally->cpu;
	sample.cpumode = sample.ip < kernel ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
	event.header = (struct perf_event_header) {
		PERF_RECORD_SAMPLE, sample.cpumode, sizeof(event.header)
	};

	err = cs_etm_view__show(&tally->view, tally->thread, sample.ip, NULL) ?:
	      perf_session__deliver_synth_event(tally->session, &event, &sample);
	perf_sample__exit(&sample);
	return err;
}

/* Give the tool a sample for each address. */
int cs_etm_tally__flush(struct cs_etm_tally *tally)
{
	int err = 0;

	for (u32 i = 0; i < tally->nr_used; i++) {
		struct cs_etm_count *count = &tally->counts[tally->used[i]];

		err = err ?: deliver(tally, count);
		count->branches = 0;
	}

	tally->nr_used = 0;
	return err;
}

/* Say whose the next branches are. */
int cs_etm_tally__switch(struct cs_etm_tally *tally, struct thread *thread,
			 const struct cs_etm_view *view, int cpu)
{
	int err;

	if (tally->thread && view->number == tally->view.number && cpu == tally->cpu)
		return 0;

	tally->counts = tally->counts ?: calloc(PLACES, sizeof(*tally->counts));
	tally->used = tally->used ?: calloc(MAX_USED, sizeof(*tally->used));
	if (!tally->counts || !tally->used)
		return -ENOMEM;

	err = cs_etm_tally__flush(tally);
	thread__put(tally->thread);
	tally->thread = thread__get(thread);
	tally->view = *view;
	tally->cpu = cpu;
	return err;
}

int cs_etm_tally__add(struct cs_etm_tally *tally, u64 address)
{
	u32 place = hash_64(address, PLACE_BITS);
	struct cs_etm_count *count;

	while ((count = &tally->counts[place])->branches && count->address != address)
		place = (place + 1) % PLACES;

	if (!count->branches++) {
		count->address = address;
		tally->used[tally->nr_used++] = place;
	}

	return tally->nr_used == MAX_USED || count->branches == UINT32_MAX ?
	       cs_etm_tally__flush(tally) : 0;
}

/* Add the taken branches of the first @nr ranges in a queue, all of which are in runs. */
int cs_etm_tally__add_runs(struct cs_etm_tally *tally, struct cs_etm_packet_queue *queue, u32 nr)
{
	const struct cs_etm_range *range, *end;
	const struct cs_etm_run *run;
	int err = 0;

	for (u32 i = 0; nr; i++, nr -= end - run->ranges) {
		run = &cs_etm_run__packet(queue, i)->run;
		end = run->ranges + min(nr, run->nr);
		for (range = run->ranges; !err && range < end; range++) {
			if (cs_etm_range__branches(range))
				err = cs_etm_tally__add(tally, range->start +
							(range->count - 1) * CS_ETM_A64_SIZE);
		}
	}

	return err;
}

void cs_etm_tally__exit(struct cs_etm_tally *tally)
{
	thread__put(tally->thread);
	free(tally->counts);
	free(tally->used);
}
