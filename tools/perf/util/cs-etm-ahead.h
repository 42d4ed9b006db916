/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decoding the streams ahead of their samples, on all cores
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_AHEAD_H__
#define INCLUDE__UTIL_PERF_CS_ETM_AHEAD_H__

#include "cs-etm.h"

struct cs_etm_ahead;

/*
 * Decode some of a stream, and set @queue to where its packets are. Returns 1 if there
 * is more, 0 at its end, or an error. It is called with no lock, in any thread.
 */
typedef int (*cs_etm_fill_t)(void *context, unsigned int stream,
			     struct cs_etm_packet_queue **queue);

struct cs_etm_ahead *cs_etm_ahead__start(unsigned int nr_streams, cs_etm_fill_t fill,
					 void *context);
int cs_etm_ahead__next(struct cs_etm_ahead *ahead, unsigned int stream,
		       struct cs_etm_packet_queue **queue);
void cs_etm_ahead__hold(struct cs_etm_ahead *ahead, bool hold);
void cs_etm_ahead__give_way(struct cs_etm_ahead *ahead);
void cs_etm_ahead__stop(struct cs_etm_ahead *ahead);

#endif
