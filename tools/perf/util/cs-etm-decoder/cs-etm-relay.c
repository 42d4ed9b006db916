// SPDX-License-Identifier: GPL-2.0
/*
 * Giving a block to the quick decoder, and to OpenCSD from where that gives up
 *
 * OpenCSD cannot start in the middle of a block. It is run from the start, and the
 * elements that have been had already are counted off. They make no packets, but still
 * choose the code that it reads.
 */

#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm.h"
#include "cs-etm-decoder.h"
#include "cs-etm-quick.h"
#include "cs-etm-relay.h"
#include "cs-etm-run.h"
#include "debug.h"

enum turn { OPENCSD, READY, QUICK };

/**
 * struct cs_etm_relay - the two decoders of a queue
 * @quick:	The quick one.
 * @etmq:	The queue.
 * @receive:	Takes the elements of both.
 * @receiver:	Its first argument.
 * @turn:	Who has the block.
 * @failed:	An element was refused. OpenCSD gets to hear that for itself.
 * @had:	How many elements the block has had, but for those of unreadable code,
 *		of which versions of OpenCSD give different numbers.
 * @had_gaps:	How many of those it has had since.
 */
struct cs_etm_relay {
	struct cs_etm_quick quick;
	struct cs_etm_queue *etmq;
	FnTraceElemIn receive;
	const void *receiver;
	enum turn turn;
	bool failed;
	u64 had, had_gaps;
};

static struct cs_etm_relay *to_relay(struct cs_etm_client *client)
{
	return container_of(client, struct cs_etm_relay, quick.client);
}

static void on_element(struct cs_etm_client *client, u8 id, u32 index,
		       const ocsd_generic_trace_elem *element)
{
	struct cs_etm_relay *relay = to_relay(client);
	bool gap = element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC;

	if (!relay->failed &&
	    OCSD_DATA_RESP_IS_FATAL(relay->receive(relay->receiver, index, id, element)))
		relay->failed = true;
	cs_etm__etmq_hold(relay->etmq, false);
	if (relay->failed) {
		client->full = true;
		return;
	}

	relay->had += !gap;
	relay->had_gaps = gap ? relay->had_gaps + 1 : 0;

	if (!client->blind)
		client->full = cs_etm_run__is_full(cs_etm__etmq_get_packet_queue(relay->etmq, id));
}

static void on_run(struct cs_etm_client *client, u8 id, ocsd_ex_level el,
		   const struct cs_etm_range *ranges, u32 nr)
{
	struct cs_etm_relay *relay = to_relay(client);
	struct cs_etm_packet_queue *queue = cs_etm__etmq_get_packet_queue(relay->etmq, id);
	struct cs_etm_packet origin;

	origin.trace_chan_id = id;
	origin.el = el;
	relay->failed = relay->failed || !queue || cs_etm__get_cpu(relay->etmq, id, &origin.cpu) ||
			cs_etm_run__add(queue, &origin, ranges, nr);
	client->full = relay->failed || cs_etm_run__is_full(queue);
	if (relay->failed)
		return;

	relay->had += nr;
	relay->had_gaps = 0;
}

static void on_find(struct cs_etm_client *client, u8 id, u64 address, unsigned int features,
		    struct cs_etm_window *window)
{
	struct cs_etm_queue *etmq = to_relay(client)->etmq;

	cs_etm__etmq_hold(etmq, true);
	cs_etm__etmq_find_code(etmq, id, address, features, window);
	cs_etm__etmq_hold(etmq, false);
}

/* OpenCSD's elements come through here. */
ocsd_datapath_resp_t cs_etm_relay__from_opencsd(const void *context, ocsd_trc_index_t index, u8 id,
						const ocsd_generic_trace_elem *element)
{
	struct cs_etm_relay *relay = (struct cs_etm_relay *)context;
	ocsd_gen_trc_elem_t type = element->elem_type;
	ocsd_datapath_resp_t response = OCSD_RESP_CONT;

	if (type == OCSD_GEN_TRC_ELEM_EVENT || type == OCSD_GEN_TRC_ELEM_SYNC_MARKER)
		return OCSD_RESP_CONT;

	if (!relay->had && relay->had_gaps && type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
		relay->had_gaps--;
	} else if (!relay->had) {
		relay->had_gaps = 0;
		response = relay->receive(relay->receiver, index, id, element);
	} else if (type != OCSD_GEN_TRC_ELEM_ADDR_NACC) {
		/* With no code to choose, all is as the quick decoder left it. */
		if (!relay->quick.client.blind)
			response = relay->receive(relay->receiver, index, id, element);
		if (!--relay->had)
			cs_etm__etmq_repeat(relay->etmq, false);
	}

	return response;
}

/* The decoders start afresh. Only @at_block is the quick one tried. */
void cs_etm_relay__reset(struct cs_etm_relay *relay, bool at_block)
{
	if (!relay)
		return;

	cs_etm__etmq_repeat(relay->etmq, false);
	relay->turn = at_block ? READY : OPENCSD;
	relay->failed = false;
	relay->had = 0;
	relay->had_gaps = 0;
}

/*
 * Returns false if OpenCSD is to have the data. Otherwise, none of it counts as
 * @consumed until all has been.
 */
bool cs_etm_relay__process(struct cs_etm_relay *relay, u32 index, const u8 *data, size_t size,
			   size_t *consumed)
{
	enum cs_etm_outcome outcome;

	if (!relay || relay->turn == OPENCSD)
		return false;

	if (relay->turn == READY) {
		relay->turn = QUICK;
		relay->quick.client.blind = cs_etm__etmq_is_searching(relay->etmq);
		cs_etm_quick__begin(&relay->quick, data, size, index);
	}

	cs_etm__etmq_hold(relay->etmq, false);
	outcome = cs_etm_quick__go_on(&relay->quick);
	if (outcome != CS_ETM_GAVE_UP && !relay->failed) {
		*consumed = outcome == CS_ETM_DONE ? size : 0;
		return true;
	}

	cs_etm__etmq_hold(relay->etmq, true);
	pr_debug("cs_etm: OpenCSD takes over, at about byte %zu of %zu.\n",
		 relay->quick.frames.at, size);
	relay->turn = OPENCSD;
	cs_etm__etmq_repeat(relay->etmq, relay->had);
	return false;
}

/* Returns false if OpenCSD is to end the block. */
bool cs_etm_relay__end(struct cs_etm_relay *relay)
{
	if (!relay || relay->turn != QUICK)
		return false;

	cs_etm_quick__end(&relay->quick);
	cs_etm__etmq_hold(relay->etmq, true);
	cs_etm_relay__reset(relay, false);
	return true;
}

/* How much of the block the quick decoder has read, if it has it */
size_t cs_etm_relay__ahead(const struct cs_etm_relay *relay)
{
	return relay && relay->turn == QUICK ? relay->quick.frames.at : 0;
}

static bool add_source(struct cs_etm_relay *relay, const struct cs_etm_trace_params *params,
		       bool formatted)
{
	/* An ETE's parameters start as an ETMv4's do. */
	const struct cs_etmv4_trace_params *etm = &params->etmv4;
	bool ete = params->protocol == CS_ETM_PROTO_ETE;
	struct cs_etm_unit unit = {
		.configr = etm->reg_configr, .idr0 = etm->reg_idr0, .idr1 = etm->reg_idr1,
		.idr2 = etm->reg_idr2, .idr8 = etm->reg_idr8,
		.devarch = ete ? params->ete.reg_devarch : 0,
	};

	return (ete ? unit.devarch : params->protocol == CS_ETM_PROTO_ETMV4i) &&
	       cs_etm_quick__add(&relay->quick, etm->reg_traceidr & CORESIGHT_TRACE_ID_VAL_MASK,
				 &unit, formatted);
}

/* Returns NULL if the quick decoder is not for all @nr of these sources. */
struct cs_etm_relay *cs_etm_relay__new(const struct cs_etm_decoder_params *d_params,
				       const struct cs_etm_trace_params *t_params, int nr,
				       FnTraceElemIn receive, const void *receiver)
{
	struct cs_etm_relay *relay = zalloc(sizeof(*relay));

	if (!relay)
		return NULL;

	relay->etmq = d_params->data;
	relay->receive = receive;
	relay->receiver = receiver;
	relay->quick.client.element = on_element;
	relay->quick.client.run = on_run;
	relay->quick.client.find = on_find;
	relay->quick.client.version = cs_etm__etmq_code_version(relay->etmq);
#ifdef OCSD_OPFLG_N_UNCOND_DIR_BR_CHK
	relay->quick.client.strict = true;
#endif

	for (int i = 0; i < nr; i++) {
		if (!add_source(relay, &t_params[i], d_params->formatted)) {
			cs_etm_relay__free(relay);
			return NULL;
		}
	}

	return relay;
}

void cs_etm_relay__free(struct cs_etm_relay *relay)
{
	if (relay)
		cs_etm_quick__exit(&relay->quick);
	free(relay);
}
