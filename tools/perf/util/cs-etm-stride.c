// SPDX-License-Identifier: GPL-2.0
/*
 * Stepping over the ranges that no sample needs
 *
 * A stride stays within runs that follow one another. Any other packet may cause a
 * sample, and so may whatever comes after those that have their times.
 */

#include "cs-etm-run.h"
#include "cs-etm-stride.h"
#include "cs-etm-time.h"

/* How many of a run's ranges fit in the stride */
static u32 fit(const struct cs_etm_packet *packet, struct cs_etm_stride stride)
{
	u64 count = 0;
	u32 nr;

	if (packet->instr_count <= stride.instructions &&
	    packet->end - packet->begin <= stride.time)
		return packet->run.nr;

	for (nr = 0; nr < packet->run.nr; nr++) {
		count += packet->run.ranges[nr].count;
		if (count > stride.instructions ||
		    cs_etm_time__in_run(&packet->run, count) - packet->begin > stride.time)
			break;
	}

	return nr;
}

/* How many ranges have the last @branches taken branches, before range @end of packet @nr */
static u32 back_off(struct cs_etm_packet_queue *queue, u32 nr, u32 end, u32 branches)
{
	u32 ranges = 0;

	for (;; end = cs_etm_run__packet(queue, --nr)->run.nr) {
		const struct cs_etm_run *run = &cs_etm_run__packet(queue, nr)->run;

		for (; end && branches; ranges++)
			branches -= cs_etm_range__branches(&run->ranges[--end]);
		if (!branches || !nr)
			return ranges;
	}
}

/*
 * Returns how many ranges at the head of the queue can be stepped over, and sets
 * @needed to how many after those cannot.
 */
u32 cs_etm_stride__measure(struct cs_etm_packet_queue *queue, struct cs_etm_stride stride,
			   u32 *needed)
{
	const struct cs_etm_packet *packet;
	u32 nr, ranges = 0, end = 0;

	for (nr = 0; nr < queue->packet_count - queue->undated; nr++) {
		packet = cs_etm_run__packet(queue, nr);
		if (packet->sample_type != CS_ETM_RUN ||
		    packet->cpu != cs_etm_run__packet(queue, 0)->cpu)
			break;

		end = fit(packet, stride);
		ranges += end;
		if (end < packet->run.nr)
			break;

		stride.instructions -= packet->instr_count;
		stride.time -= packet->end - packet->begin;
		end = 0;
	}

	*needed = back_off(queue, nr, end, stride.branches);
	return ranges - *needed;
}
