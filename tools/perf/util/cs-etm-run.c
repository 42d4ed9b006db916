// SPDX-License-Identifier: GPL-2.0
/*
 * Queueing many ranges as one packet
 *
 * A range that is taken from a run is the packet that OpenCSD's would have been, with
 * the same times.
 */

#include <errno.h>
#include <linux/kernel.h>
#include <opencsd/ocsd_if_types.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-decoder/cs-etm-flow.h"
#include "cs-etm-run.h"
#include "cs-etm-time.h"

/* More than the decoder adds before it next looks whether the queue is full */
#define SPARE_PACKETS	8
#define SPARE_RANGES	(2 * CS_ETM_MAX_RUN)

static const struct {
	u8 type, subtype;
} kinds[] = {
	[CS_ETM_WP_CONDITIONAL]		= { OCSD_INSTR_BR, OCSD_S_INSTR_NONE },
	[CS_ETM_WP_ISB]			= { OCSD_INSTR_ISB, OCSD_S_INSTR_NONE },
	[CS_ETM_WP_WAIT]		= { OCSD_INSTR_WFI_WFE, OCSD_S_INSTR_NONE },
	[CS_ETM_WP_BRANCH]		= { OCSD_INSTR_BR, OCSD_S_INSTR_NONE },
	[CS_ETM_WP_CALL]		= { OCSD_INSTR_BR, OCSD_S_INSTR_BR_LINK },
	[CS_ETM_WP_INDIRECT_CALL]	= { OCSD_INSTR_BR_INDIRECT, OCSD_S_INSTR_BR_LINK },
	[CS_ETM_WP_INDIRECT]		= { OCSD_INSTR_BR_INDIRECT, OCSD_S_INSTR_NONE },
	[CS_ETM_WP_RETURN]		= { OCSD_INSTR_BR_INDIRECT, OCSD_S_INSTR_V8_RET },
	[CS_ETM_WP_EXCEPTION_RETURN]	= { OCSD_INSTR_BR_INDIRECT, OCSD_S_INSTR_V8_ERET },
	[CS_ETM_WP_NONE]		= { OCSD_INSTR_OTHER, OCSD_S_INSTR_NONE },
};

/* Queue ranges, with the CPU, trace ID and exception level of @origin. */
int cs_etm_run__add(struct cs_etm_packet_queue *queue, const struct cs_etm_packet *origin,
		    const struct cs_etm_range *ranges, u32 nr)
{
	struct cs_etm_packet *packet;
	struct cs_etm_range *to;
	u32 now, count;

	if (!queue->ranges)
		queue->ranges = calloc(CS_ETM_QUEUE_RANGES, sizeof(*ranges));
	if (!queue->ranges)
		return -ENOMEM;
	if (queue->nr_ranges + nr > CS_ETM_QUEUE_RANGES ||
	    queue->packet_count + 2 >= CS_ETM_PACKET_MAX_BUFFER)
		return -ENOSPC;

	for (; nr; nr -= now, ranges += now) {
		now = cs_etm_time__wait(queue, nr);
		to = queue->ranges + queue->nr_ranges;
		count = 0;
		for (u32 i = 0; i < now; i++) {
			to[i] = ranges[i];
			count += ranges[i].count;
		}

		packet = cs_etm_run__packet(queue, queue->packet_count++);
		packet->sample_type = CS_ETM_RUN;
		packet->cpu = origin->cpu;
		packet->trace_chan_id = origin->trace_chan_id;
		packet->el = origin->el;
		packet->instr_count = count;
		packet->run.ranges = to;
		packet->run.nr = now;

		queue->tail = packet - queue->packet_buffer;
		queue->undated++;
		queue->nr_ranges += now;
	}

	return 0;
}

bool cs_etm_run__is_full(const struct cs_etm_packet_queue *queue)
{
	return queue->packet_count + SPARE_PACKETS >= CS_ETM_PACKET_MAX_BUFFER ||
	       queue->nr_ranges + SPARE_RANGES > CS_ETM_QUEUE_RANGES;
}

/* Have the queue keep its ranges from the start of @to, which may be its own array. */
void cs_etm_run__move(struct cs_etm_packet_queue *queue, struct cs_etm_range *to)
{
	queue->ranges = to;
	queue->nr_ranges = 0;

	for (u32 i = 0; i < queue->packet_count; i++) {
		struct cs_etm_packet *packet = cs_etm_run__packet(queue, i);

		if (packet->sample_type != CS_ETM_RUN)
			continue;

		packet->run.ranges = memmove(to + queue->nr_ranges, packet->run.ranges,
					     packet->run.nr * sizeof(*to));
		queue->nr_ranges += packet->run.nr;
	}
}

/* Drop the first run's first @nr ranges, which have @count instructions and end at @time. */
static void drop(struct cs_etm_packet_queue *queue, u32 nr, u32 count, u64 time)
{
	struct cs_etm_packet *first = cs_etm_run__packet(queue, 0);

	first->begin = time;
	first->instr_count -= count;
	first->run.done += count;
	first->run.ranges += nr;
	first->run.nr -= nr;
	if (first->run.nr)
		return;

	queue->head = first - queue->packet_buffer;
	queue->packet_count--;
}

/* If the first packet, which must have its time, is a run, move a range of it to @packet. */
bool cs_etm_run__take(struct cs_etm_packet_queue *queue, struct cs_etm_packet *packet)
{
	const struct cs_etm_packet *first = cs_etm_run__packet(queue, 0);
	const struct cs_etm_range *range = first->run.ranges;

	if (first->sample_type != CS_ETM_RUN)
		return false;

	packet->sample_type = CS_ETM_RANGE;
	packet->isa = CS_ETM_ISA_A64;
	packet->start_addr = range->start;
	packet->end_addr = range->start + (u64)range->count * CS_ETM_A64_SIZE;
	packet->begin = first->begin;
	packet->end = cs_etm_time__in_run(&first->run, range->count);
	packet->instr_count = range->count;
	packet->last_instr_type = kinds[range->waypoint].type;
	packet->last_instr_subtype = kinds[range->waypoint].subtype;
	packet->flags = 0;
	packet->exception_number = UINT32_MAX;
	packet->last_instr_cond = range->waypoint == CS_ETM_WP_CONDITIONAL;
	packet->last_instr_taken_branch = cs_etm_range__branches(range);
	packet->overflow = false;
	packet->damaged = false;
	packet->unreadable = false;
	packet->last_instr_size = CS_ETM_A64_SIZE;
	packet->trace_chan_id = first->trace_chan_id;
	packet->cpu = first->cpu;
	packet->el = first->el;
	packet->tid = -1;

	drop(queue, 1, range->count, packet->end);
	return true;
}

/* Drop @nr ranges, all of which are in runs, and add up what they stood for. */
void cs_etm_run__skip(struct cs_etm_packet_queue *queue, u32 nr, u64 *instructions, u64 *time)
{
	const struct cs_etm_packet *first;
	u32 now, count;
	u64 end;

	for (; nr; nr -= now) {
		first = cs_etm_run__packet(queue, 0);
		now = min(nr, first->run.nr);
		count = first->instr_count;
		end = first->end;
		if (now < first->run.nr) {
			count = 0;
			for (u32 i = 0; i < now; i++)
				count += first->run.ranges[i].count;
			end = cs_etm_time__in_run(&first->run, count);
		}

		*instructions += count;
		*time += end - first->begin;
		drop(queue, now, count, end);
	}
}
