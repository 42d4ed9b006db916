/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Queueing many ranges as one packet
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_RUN_H__
#define INCLUDE__UTIL_PERF_CS_ETM_RUN_H__

#include "cs-etm-decoder/cs-etm-a64.h"
#include "cs-etm.h"

/* A queue's array of ranges has this many. */
#define CS_ETM_QUEUE_RANGES	16384

/* The packet that has @n before it in its queue */
static inline struct cs_etm_packet *cs_etm_run__packet(struct cs_etm_packet_queue *queue, u32 n)
{
	return &queue->packet_buffer[(queue->head + 1 + n) % CS_ETM_PACKET_MAX_BUFFER];
}

int cs_etm_run__add(struct cs_etm_packet_queue *queue, const struct cs_etm_packet *origin,
		    const struct cs_etm_range *ranges, u32 nr);
bool cs_etm_run__is_full(const struct cs_etm_packet_queue *queue);
void cs_etm_run__move(struct cs_etm_packet_queue *queue, struct cs_etm_range *to);
bool cs_etm_run__take(struct cs_etm_packet_queue *queue, struct cs_etm_packet *packet);
void cs_etm_run__skip(struct cs_etm_packet_queue *queue, u32 nr, u64 *instructions, u64 *time);

#endif
