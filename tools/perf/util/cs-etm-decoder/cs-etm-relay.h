/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Giving a block to the quick decoder, and to OpenCSD from where that gives up
 */

#ifndef INCLUDE__CS_ETM_RELAY_H__
#define INCLUDE__CS_ETM_RELAY_H__

#include <linux/types.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdbool.h>

struct cs_etm_decoder_params;
struct cs_etm_relay;
struct cs_etm_trace_params;

/* Each of these takes a NULL relay as one that leaves everything to OpenCSD. */
struct cs_etm_relay *cs_etm_relay__new(const struct cs_etm_decoder_params *d_params,
				       const struct cs_etm_trace_params *t_params, int nr,
				       FnTraceElemIn receive, const void *receiver);
void cs_etm_relay__free(struct cs_etm_relay *relay);
void cs_etm_relay__reset(struct cs_etm_relay *relay, bool at_block);
bool cs_etm_relay__process(struct cs_etm_relay *relay, u32 index, const u8 *data, size_t size,
			   size_t *consumed);
bool cs_etm_relay__end(struct cs_etm_relay *relay);
size_t cs_etm_relay__ahead(const struct cs_etm_relay *relay);
ocsd_datapath_resp_t cs_etm_relay__from_opencsd(const void *context, ocsd_trc_index_t index, u8 id,
						const ocsd_generic_trace_elem *element);

#endif
