/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Following one source's trace through AArch64 code
 */

#ifndef INCLUDE__CS_ETM_FLOW_H__
#define INCLUDE__CS_ETM_FLOW_H__

#include <opencsd/trc_gen_elem_types.h>

#include "cs-etm-a64.h"
#include "cs-etm-frames.h"
#include "cs-etm-parse.h"

/* The most ranges that a client is given at once */
#define CS_ETM_MAX_RUN	256

/**
 * struct cs_etm_client - who is told of the flow
 * @element:	Is given each element but the ranges, as by OpenCSD.
 * @run:	Is given ranges that have no other element between them.
 * @find:	Fills in a window that has an address, with steps for those features.
 * @version:	Points to a number that changes, never to 0, when the code may have.
 * @blind:	No code can be read. @find is told of the first user address in each
 *		context, and there are no elements for what could not be read.
 * @strict:	OpenCSD checks that the trace suits the code.
 * @full:	Set it to have the decoder return.
 * @windows:	Those that @find has filled in.
 */
struct cs_etm_client {
	void (*element)(struct cs_etm_client *client, u8 id, u32 index,
			const ocsd_generic_trace_elem *element);
	void (*run)(struct cs_etm_client *client, u8 id, ocsd_ex_level el,
		    const struct cs_etm_range *ranges, u32 nr);
	void (*find)(struct cs_etm_client *client, u8 id, u64 address, unsigned int features,
		     struct cs_etm_window *window);
	const u64 *version;
	bool blind, strict, full;
	struct cs_etm_window windows[CS_ETM_WINDOWS];
};

enum cs_etm_outcome {
	CS_ETM_DONE,
	CS_ETM_FULL,
	/* All that the client has been told is right. OpenCSD must do the rest. */
	CS_ETM_GAVE_UP,
};

struct cs_etm_flow;

struct cs_etm_flow *cs_etm_flow__new(struct cs_etm_client *client, u8 id,
				     const struct cs_etm_unit *unit);
void cs_etm_flow__free(struct cs_etm_flow *flow);
void cs_etm_flow__begin(struct cs_etm_flow *flow);
void cs_etm_flow__break(struct cs_etm_flow *flow);
void cs_etm_flow__join(struct cs_etm_flow *flow, struct cs_etm_chunk *chunk);
enum cs_etm_outcome cs_etm_flow__feed(struct cs_etm_flow *flow, struct cs_etm_chunk *chunk);
void cs_etm_flow__end(struct cs_etm_flow *flow);

#endif
