/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A quick decoder of the common case: AArch64, with no speculation
 */

#ifndef INCLUDE__CS_ETM_QUICK_H__
#define INCLUDE__CS_ETM_QUICK_H__

#include "cs-etm-flow.h"

/* It is ready for its sources when it is all zero, but for @client. */
struct cs_etm_quick {
	struct cs_etm_client client;
	struct cs_etm_flow *flows[CS_ETM_TRACE_IDS];
	struct cs_etm_frames frames;
	struct cs_etm_chunk chunk;
	/* The flow has not done with @chunk. */
	bool feeding;
};

bool cs_etm_quick__add(struct cs_etm_quick *quick, u8 id, const struct cs_etm_unit *unit,
		       bool formatted);
void cs_etm_quick__begin(struct cs_etm_quick *quick, const u8 *data, size_t size, u32 index);
enum cs_etm_outcome cs_etm_quick__go_on(struct cs_etm_quick *quick);
void cs_etm_quick__end(struct cs_etm_quick *quick);
void cs_etm_quick__exit(struct cs_etm_quick *quick);

#endif
