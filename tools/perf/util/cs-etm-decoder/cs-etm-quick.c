// SPDX-License-Identifier: GPL-2.0
/*
 * A quick decoder of the common case: AArch64, with no speculation
 *
 *   block -> frames -> chunk -> flow of its source -> client
 *                                |     |
 *                             parser  walk <- windows of code
 *
 * It uses nothing else of perf, and keeps no state outside its own structure.
 */

#include "cs-etm-quick.h"

static void tell_flows(struct cs_etm_quick *quick, void (*call)(struct cs_etm_flow *flow))
{
	for (int id = 0; id < CS_ETM_TRACE_IDS; id++) {
		if (quick->flows[id])
			call(quick->flows[id]);
	}
}

/* Returns false if this decoder cannot be used for that source. */
bool cs_etm_quick__add(struct cs_etm_quick *quick, u8 id, const struct cs_etm_unit *unit,
		       bool formatted)
{
	if (id >= CS_ETM_TRACE_IDS || quick->flows[id])
		return false;

	quick->flows[id] = cs_etm_flow__new(&quick->client, id, unit);
	quick->frames.wanted[id] = true;
	quick->frames.raw = !formatted;
	quick->frames.id = id;

	return quick->flows[id];
}

/* Start on a block, whose first byte has @index. It must stay until its end. */
void cs_etm_quick__begin(struct cs_etm_quick *quick, const u8 *data, size_t size, u32 index)
{
	cs_etm_frames__begin(&quick->frames, data, size, index);
	quick->feeding = false;
	tell_flows(quick, cs_etm_flow__begin);
}

/* Decode until the block has all been read, or the client is full. */
enum cs_etm_outcome cs_etm_quick__go_on(struct cs_etm_quick *quick)
{
	struct cs_etm_chunk *chunk = &quick->chunk;
	enum cs_etm_outcome outcome;

	quick->client.full = false;
	for (;;) {
		if (quick->feeding) {
			outcome = cs_etm_flow__feed(quick->flows[chunk->id], chunk);
			if (outcome != CS_ETM_DONE)
				return outcome;
			quick->feeding = false;
		}

		switch (cs_etm_frames__read(&quick->frames, chunk)) {
		case CS_ETM_FRAMES_CHUNK:
			cs_etm_flow__join(quick->flows[chunk->id], chunk);
			quick->feeding = true;
			break;
		case CS_ETM_FRAMES_BARRIER:
			tell_flows(quick, cs_etm_flow__break);
			break;
		case CS_ETM_FRAMES_END:
			return CS_ETM_DONE;
		case CS_ETM_FRAMES_DAMAGED:
		default:
			return CS_ETM_GAVE_UP;
		}
	}
}

/* Call this when the block is done, for the elements that end it. */
void cs_etm_quick__end(struct cs_etm_quick *quick)
{
	tell_flows(quick, cs_etm_flow__end);
}

void cs_etm_quick__exit(struct cs_etm_quick *quick)
{
	tell_flows(quick, cs_etm_flow__free);
}
