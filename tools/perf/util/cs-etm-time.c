// SPDX-License-Identifier: GPL-2.0
/*
 * Giving each decoded packet its time
 *
 * A timestamp is the time of the branch or exception before it, so packets wait in
 * their queue for the next one. The time between two timestamps is shared among the
 * instructions between them. A gap may have lasted any time, so what is next to a gap
 * gets the time of the nearest timestamp on its own side.
 */

#include <linux/kernel.h>

#include "cs-etm-time.h"

#define SLOT(n)	((n) & (CS_ETM_PACKET_MAX_BUFFER - 1))

#define for_each_undated(packet, queue) \
	for (u32 left = (queue)->undated; \
	     left && ((packet) = &(queue)->packet_buffer[SLOT((queue)->tail + 1 - left)]); left--)

static u64 share(u64 time, u64 part, u64 whole)
{
	return part < whole ? (u64)((double)time * part / whole) : time;
}

static void spread(struct cs_etm_packet_queue *queue, u64 from, u64 to)
{
	u64 all = 0, done = 0, time = from;
	struct cs_etm_packet *packet;

	for_each_undated(packet, queue)
		all += packet->instr_count;

	for_each_undated(packet, queue) {
		packet->begin = time;
		if (packet->sample_type == CS_ETM_RUN) {
			packet->run.done = done;
			packet->run.all = all;
			packet->run.from = from;
			packet->run.length = to - from;
		}

		done += packet->instr_count;
		if (packet->instr_count)
			time = from + share(to - from, done, all);
		packet->end = time;
	}

	queue->undated = 0;
	queue->waiting = 0;
	queue->time = to;
}

/* A new block was made after @floor, which serves until it has a timestamp. */
void cs_etm_time__begin(struct cs_etm_packet_queue *queue, u64 floor)
{
	queue->time = 0;
	queue->floor = floor;
	queue->stamped = false;
}

void cs_etm_time__stamp(struct cs_etm_packet_queue *queue, u64 time)
{
	time = max(time, queue->time);
	spread(queue, queue->stamped ? queue->time : time, time);
	queue->stamped = true;
}

/* Date the packets that are waiting, as no timestamp will come in time for them. */
void cs_etm_time__settle(struct cs_etm_packet_queue *queue)
{
	u64 time = max(queue->time, queue->floor);

	spread(queue, time, time);
}

/* Call this before adding @nr packets. Returns how many may be added now: at least one. */
u32 cs_etm_time__wait(struct cs_etm_packet_queue *queue, u32 nr)
{
	if (queue->waiting == CS_ETM_MAX_WAITING)
		cs_etm_time__settle(queue);

	nr = min(nr, CS_ETM_MAX_WAITING - queue->waiting);
	queue->waiting += nr;
	return nr;
}

/* What follows was made after @floor. */
void cs_etm_time__raise(struct cs_etm_packet_queue *queue, u64 floor)
{
	if (queue->stamped || floor <= queue->floor)
		return;

	cs_etm_time__settle(queue);
	queue->floor = floor;
}

/* The last packet is a gap. It is dated with what it ends. */
void cs_etm_time__gap(struct cs_etm_packet_queue *queue)
{
	if (queue->stamped)
		cs_etm_time__settle(queue);
	queue->stamped = false;
}

/* Returns whether the first packet has been dated, and sets @time to its start. */
bool cs_etm_time__next(const struct cs_etm_packet_queue *queue, u64 *time)
{
	*time = queue->packet_buffer[SLOT(queue->head + 1)].begin;
	return queue->packet_count > queue->undated;
}

/* When the first @count instructions of a run had run */
u64 cs_etm_time__in_run(const struct cs_etm_run *run, u64 count)
{
	return run->from + share(run->length, run->done + count, run->all);
}

/* When the instruction at @address in a range had run */
u64 cs_etm_time__at(const struct cs_etm_packet *packet, u64 address)
{
	u64 done = address + packet->last_instr_size - packet->start_addr;

	return packet->begin + share(packet->end - packet->begin, done,
				     packet->end_addr - packet->start_addr);
}

/*
 * Go on from the first @done instructions of a range. Returns how many have run when
 * a period next ends, or 0 if none does in this range.
 */
u32 cs_etm_period__next(struct cs_etm_period *period, const struct cs_etm_packet *packet, u32 done)
{
	u64 all = packet->end - packet->begin, from = share(all, done, packet->instr_count), to;

	if (period->passed + (all - from) < period->length) {
		period->passed += all - from;
		return 0;
	}

	do
		to = share(all, ++done, packet->instr_count);
	while (period->passed + (to - from) < period->length);

	period->passed = (period->passed + (to - from)) % period->length;
	return done;
}
