// SPDX-License-Identifier: GPL-2.0
/*
 * Following one source's trace through AArch64 code
 *
 * The client gets the elements that OpenCSD would give it, in the same order, and is
 * asked for code at the same points among them. So OpenCSD can take over anywhere.
 *
 * An element waits as a note until the next atom or exception. Notes up to the last
 * context are then given before that is followed, as they choose the code. The rest are
 * given after it has been followed, but still ahead of its ranges.
 */

#include <linux/bits.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-flow.h"
#include "cs-etm-walk.h"

#define TRCCONFIGR_CID		BIT(6)
#define TRCCONFIGR_VMID		BIT(7)
#define TRCCONFIGR_RS		BIT(12)
#define TRCIDR0_TSMARK		BIT(23)
#define TRCIDR2_WFXMODE		BIT(31)

#define NOISE_HELD		8
/* An idle CPU can send many timestamps in a row. */
#define MAX_NOTES		1000000
/* The most that one packet adds: a gap or return for each atom, or an exception's three */
#define PACKET_NOTES		CS_ETM_MAX_ATOMS

enum state {
	/* The client has yet to be told that the flow is not known. */
	UNANNOUNCED,
	AWAITING_ASYNC,
	AWAITING_INFO,
	RUNNING,
	AWAITING_EXCEPTION_ADDRESS,
};

/* An element, which follows the first @after of the walk's ranges */
struct note {
	ocsd_gen_trc_elem_t type;
	u32 index, after, number;
	u64 value;
	struct cs_etm_context context;
};

/**
 * struct cs_etm_flow - the state of one source
 * @unit:	Its registers.
 * @parser:	That of its packets.
 * @state:	What it is waiting for.
 * @aligned:	It is known where a packet starts.
 * @threw:	Until then, whether the last byte had OpenCSD throw some away.
 * @zeros:	How many zeros there have been in a row.
 * @seen:	How many bytes there have been that the client was not told of.
 * @cut:	The start of a packet that the last chunk ended in.
 * @cut_size:	Its size.
 * @cut_index:	Its place in the trace.
 * @overflowed:	The trace has not been said to go on since an overflow.
 * @marked:	Timestamps are valid, which for some ETEs is only after a marker.
 * @had_context: The client has been given a context in this block.
 * @has_context: There has been one since the flow was last not known.
 * @has_address: Likewise, an address.
 * @exception:	The exception that awaits its address.
 * @exception_index: Its place in the trace.
 * @notes:	The elements that wait.
 * @nr_notes:	How many there are.
 * @room:	How many there can be.
 * @to_context:	How many there are up to the last context.
 * @due:	How many need wait no longer.
 * @given:	How many of those the client has had.
 * @ranges_given: How many of the walk's ranges it has had.
 * @element:	The last element. Its context holds for the next.
 * @walk:	The place in the program.
 */
struct cs_etm_flow {
	struct cs_etm_unit unit;
	struct cs_etm_parser parser;
	enum state state;
	bool aligned, threw;
	unsigned int zeros, seen;
	u8 cut[CS_ETM_CHUNK_MARGIN];
	u32 cut_size, cut_index;
	bool overflowed, marked, had_context, has_context, has_address;
	struct cs_etm_token exception;
	u32 exception_index;
	struct note *notes;
	u32 nr_notes, room, to_context, due, given, ranges_given;
	ocsd_generic_trace_elem element;
	struct cs_etm_walk walk;
};

static void give_ranges(struct cs_etm_flow *flow, u32 end)
{
	struct cs_etm_walk *walk = &flow->walk;

	if (end > flow->ranges_given)
		walk->client->run(walk->client, walk->id, flow->element.context.exception_level,
				  walk->ranges + flow->ranges_given, end - flow->ranges_given);
	flow->ranges_given = end;
}

/* No note may be waiting among them. */
static void give_all_ranges(struct cs_etm_flow *flow)
{
	give_ranges(flow, flow->walk.nr_ranges);
	flow->ranges_given = 0;
	flow->walk.nr_ranges = 0;
}

static void set_context(ocsd_pe_context *to, const struct cs_etm_context *context)
{
	to->exception_level = context->el;
	if (context->has_id) {
		to->ctxt_id_valid = true;
		to->context_id = context->id;
	}
	if (context->has_vmid) {
		to->vmid_valid = true;
		to->vmid = context->vmid;
	}
}

static void give(struct cs_etm_flow *flow, const struct note *note)
{
	ocsd_generic_trace_elem *element = &flow->element;
	struct cs_etm_walk *walk = &flow->walk;

	element->elem_type = note->type;
	element->flag_bits = 0;
	element->exception_number = note->number;

	if (note->type == OCSD_GEN_TRC_ELEM_TIMESTAMP) {
		element->timestamp = note->value;
	} else if (note->type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT) {
		element->cycle_count = note->value;
		element->has_cc = true;
	} else if (note->type == OCSD_GEN_TRC_ELEM_PE_CONTEXT) {
		set_context(&element->context, &note->context);
		flow->had_context = true;
		walk->asked = false;
	} else if (note->type == OCSD_GEN_TRC_ELEM_TRACE_ON) {
		element->trace_on_reason = flow->overflowed ? TRACE_ON_OVERFLOW : TRACE_ON_NORMAL;
		flow->overflowed = false;
	} else if (note->type == OCSD_GEN_TRC_ELEM_EXCEPTION) {
		element->en_addr = note->value;
		element->excep_ret_addr = true;
	} else {
		element->st_addr = note->value;
	}

	walk->client->element(walk->client, walk->id, note->index, element);
	if (walk->window.version != *walk->client->version)
		walk->window.size = 0;
}

static void give_next(struct cs_etm_flow *flow)
{
	give_ranges(flow, flow->notes[flow->given].after);
	give(flow, &flow->notes[flow->given++]);
	if (flow->given < flow->due)
		return;

	flow->nr_notes -= flow->due;
	for (u32 i = 0; i < flow->nr_notes; i++)
		flow->notes[i] = flow->notes[flow->due + i];
	flow->given = 0;
	flow->due = 0;
}

static struct note *add_note(struct cs_etm_flow *flow, ocsd_gen_trc_elem_t type, u32 index,
			     u64 value)
{
	struct note *note = &flow->notes[flow->nr_notes++];

	note->type = type;
	note->index = index;
	note->after = flow->walk.nr_ranges;
	note->number = 0;
	note->value = value;
	return note;
}

static bool make_room(struct cs_etm_flow *flow)
{
	u32 room = 2 * (flow->nr_notes + PACKET_NOTES);
	struct note *notes;

	if (flow->nr_notes + PACKET_NOTES <= flow->room)
		return true;

	notes = room <= MAX_NOTES ? realloc(flow->notes, room * sizeof(*notes)) : NULL;
	if (notes) {
		flow->notes = notes;
		flow->room = room;
	}

	return notes;
}

/* No atom will come for the notes. Of the first @nr, the counts of time still hold. */
static void keep_times(struct cs_etm_flow *flow, u32 nr)
{
	flow->nr_notes = 0;
	for (u32 i = 0; i < nr; i++) {
		if (flow->notes[i].type == OCSD_GEN_TRC_ELEM_TIMESTAMP ||
		    flow->notes[i].type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
			flow->notes[flow->nr_notes++] = flow->notes[i];
	}

	flow->to_context = 0;
	flow->due = flow->nr_notes;
}

static void lose_flow(struct cs_etm_flow *flow, enum state state)
{
	flow->state = state;
	flow->has_context = false;
	flow->has_address = false;
	flow->walk.lost = true;
	flow->walk.fell = false;
}

static void empty_stack(struct cs_etm_walk *walk)
{
	walk->depth = 0;
	walk->may_pop = false;
}

/* Returns false if the walk went astray. */
static bool note_walk(struct cs_etm_flow *flow, enum cs_etm_walked walked, u32 index)
{
	if (walked == CS_ETM_WALKED_TO_GAP && !flow->walk.client->blind)
		add_note(flow, OCSD_GEN_TRC_ELEM_ADDR_NACC, index, flow->walk.pc);

	/* An ETE has no packet for this. */
	if (walked == CS_ETM_WALKED_TO_EXCEPTION_RETURN &&
	    flow->parser.version >= CS_ETM_VERSION_ETE) {
		add_note(flow, OCSD_GEN_TRC_ELEM_EXCEPTION_RET, index, 0);
		flow->walk.fell = false;
	}

	return walked != CS_ETM_WALKED_ASTRAY;
}

static bool follow_atoms(struct cs_etm_flow *flow, u32 atoms, u32 index)
{
	struct cs_etm_walk *walk = &flow->walk;

	while (atoms > 1) {
		if (!cs_etm_walk__pop(walk))
			return false;
		if (walk->lost || !flow->has_context)
			break;

		atoms = cs_etm_walk__atoms(walk, atoms);
		if (atoms == 1 || walk->lost)
			continue;

		if (!note_walk(flow, cs_etm_walk__atom(walk, atoms & 1), index))
			return false;
		atoms >>= 1;
	}

	flow->due = flow->nr_notes;
	return true;
}

/* OpenCSD would take an ID that the block has not given from an earlier block. */
static bool note_context(struct cs_etm_flow *flow, const struct cs_etm_context *context, u32 index)
{
	const ocsd_pe_context *last = &flow->element.context;

	if (((flow->unit.configr & TRCCONFIGR_CID) && !context->has_id && !last->ctxt_id_valid &&
	     !flow->to_context) ||
	    ((flow->unit.configr & TRCCONFIGR_VMID) && !context->has_vmid && !last->vmid_valid &&
	     !flow->to_context))
		return false;

	add_note(flow, OCSD_GEN_TRC_ELEM_PE_CONTEXT, index, 0)->context = *context;
	flow->has_context = true;
	return true;
}

static __always_inline bool go_to(struct cs_etm_flow *flow, u64 address)
{
	struct cs_etm_walk *walk = &flow->walk;

	if (address >= CS_ETM_LAST_PAGE ||
	    (walk->client->strict && walk->fell && address != walk->pc))
		return false;

	walk->pc = address;
	walk->lost = false;
	walk->may_pop = false;
	flow->has_address = true;
	return true;
}

static bool follow_exception(struct cs_etm_flow *flow, const struct cs_etm_token *address)
{
	struct cs_etm_walk *walk = &flow->walk;
	u32 index = flow->exception_index;

	if (!cs_etm_walk__pop(walk) ||
	    (address->context.given && !note_context(flow, &address->context, index)))
		return false;

	walk->fell = false;
	if (flow->exception.at_target && !go_to(flow, address->value))
		return false;

	if (!flow->has_address || (!flow->has_context && !flow->had_context) ||
	    !note_walk(flow, cs_etm_walk__to(walk, address->value), index))
		return false;

	add_note(flow, OCSD_GEN_TRC_ELEM_EXCEPTION, index, address->value)->number =
		flow->exception.value;
	flow->due = flow->nr_notes;
	flow->state = RUNNING;
	return true;
}

/* Act on a packet of a flow that is known. Returns false to give up. */
static bool follow(struct cs_etm_flow *flow, const struct cs_etm_token *token, u32 index)
{
	if (token->kind == CS_ETM_TOKEN_ATOMS)
		return follow_atoms(flow, token->value, index);

	give_all_ranges(flow);
	if (token->context.given) {
		if (!note_context(flow, &token->context, index))
			return false;
		flow->to_context = flow->nr_notes;
	}

	switch (token->kind) {
	case CS_ETM_TOKEN_ADDRESS:
		return go_to(flow, token->value);
	case CS_ETM_TOKEN_INFO:
		empty_stack(&flow->walk);
		break;
	case CS_ETM_TOKEN_ON:
		add_note(flow, OCSD_GEN_TRC_ELEM_TRACE_ON, index, 0);
		empty_stack(&flow->walk);
		flow->walk.fell = false;
		break;
	case CS_ETM_TOKEN_OVERFLOW:
		keep_times(flow, flow->nr_notes);
		add_note(flow, OCSD_GEN_TRC_ELEM_NO_SYNC, index, 0)->number = UNSYNC_OVERFLOW;
		flow->due = flow->nr_notes;
		lose_flow(flow, AWAITING_ASYNC);
		flow->overflowed = true;
		break;
	case CS_ETM_TOKEN_EXCEPTION:
		flow->exception = *token;
		flow->exception_index = index;
		flow->state = AWAITING_EXCEPTION_ADDRESS;
		break;
	case CS_ETM_TOKEN_EXCEPTION_RETURN:
		add_note(flow, OCSD_GEN_TRC_ELEM_EXCEPTION_RET, index, 0);
		flow->walk.fell = false;
		break;
	case CS_ETM_TOKEN_TIMESTAMP:
		if (flow->marked)
			add_note(flow, OCSD_GEN_TRC_ELEM_TIMESTAMP, index, token->value);
		break;
	case CS_ETM_TOKEN_MARKER:
		flow->marked = true;
		break;
	case CS_ETM_TOKEN_CYCLES:
		add_note(flow, OCSD_GEN_TRC_ELEM_CYCLE_COUNT, index, token->value);
		break;
	case CS_ETM_TOKEN_OTHER:
	case CS_ETM_TOKEN_IGNORED:
	case CS_ETM_TOKEN_ASYNC:
	case CS_ETM_TOKEN_ATOMS:
	case CS_ETM_TOKEN_CONTEXT:
	default:
		break;
	}

	return true;
}

static bool act(struct cs_etm_flow *flow, const struct cs_etm_token *token, u32 index)
{
	if (token->kind == CS_ETM_TOKEN_OTHER || !make_room(flow))
		return false;

	if (flow->state == RUNNING)
		return follow(flow, token, index);

	if (flow->state == AWAITING_EXCEPTION_ADDRESS && token->kind == CS_ETM_TOKEN_OVERFLOW)
		return follow(flow, token, index);
	if (flow->state == AWAITING_EXCEPTION_ADDRESS)
		return token->kind == CS_ETM_TOKEN_ADDRESS && follow_exception(flow, token);

	if (flow->state == AWAITING_ASYNC && token->kind == CS_ETM_TOKEN_ASYNC) {
		flow->state = AWAITING_INFO;
	} else if (flow->state == AWAITING_INFO && token->kind == CS_ETM_TOKEN_INFO) {
		flow->state = RUNNING;
		empty_stack(&flow->walk);
	}

	return true;
}

static void announce(struct cs_etm_flow *flow)
{
	give(flow, &(struct note) {
		.type = OCSD_GEN_TRC_ELEM_NO_SYNC, .number = UNSYNC_RESET_DECODER,
	});
	flow->state = AWAITING_ASYNC;
}

/*
 * Look for an A-Sync. OpenCSD tells of the gap when it has found one, or else just after
 * it has first thrown bytes away, which it does at a zero, or when it has several.
 */
static void align(struct cs_etm_flow *flow, struct cs_etm_chunk *chunk)
{
	while (!flow->aligned && chunk->at < chunk->end) {
		u8 byte = chunk->bytes[chunk->at++];
		bool noise = flow->zeros < flow->seen, ends = flow->zeros == CS_ETM_ASYNC_ZEROS;

		if (flow->state == UNANNOUNCED && (flow->threw || (ends && byte)))
			announce(flow);

		flow->seen += flow->state == UNANNOUNCED;
		flow->threw = noise ? !byte || flow->seen >= NOISE_HELD : ends;
		flow->aligned = ends && byte == CS_ETM_ASYNC_END;
		flow->zeros = byte ? 0 : flow->zeros + !ends;
	}

	if (flow->aligned)
		flow->state = AWAITING_INFO;
}

/* Take the atoms and short addresses that need no note, which are most of the packets. */
static bool hurry(struct cs_etm_flow *flow, struct cs_etm_chunk *chunk)
{
	const u8 *at = chunk->bytes + chunk->at, *end = chunk->bytes + chunk->end;
	struct cs_etm_walk *walk = &flow->walk;
	bool blind = walk->client->blind, ok = true;
	unsigned int size;
	u64 address;
	u32 atoms;

	while (at < end && walk->nr_ranges <= CS_ETM_MAX_RUN - CS_ETM_MAX_ATOMS) {
		if (*at < CS_ETM_FIRST_ATOMS) {
			size = cs_etm_parser__address(&flow->parser, at, &address);
			if (!size || size > end - at || !go_to(flow, address))
				break;

			cs_etm_parser__accept_address(&flow->parser, address);
			at += size;
			continue;
		}

		atoms = cs_etm_atoms[*at++ - CS_ETM_FIRST_ATOMS];
		if (blind && (walk->asked || (s64)walk->pc < 0)) {
			walk->lost = true;
			continue;
		}

		if (likely(!walk->lost))
			atoms = cs_etm_walk__atoms(walk, atoms);
		if (likely(atoms == 1))
			continue;

		ok = follow_atoms(flow, atoms, chunk->index[at - 1 - chunk->bytes]);
		if (!ok || flow->due)
			break;
	}

	chunk->at = at - chunk->bytes;
	return ok;
}

/* Take one packet, or get ready to. Returns false to give up. */
static bool take_packet(struct cs_etm_flow *flow, struct cs_etm_chunk *chunk)
{
	size_t left = chunk->end - chunk->at;
	u32 index = chunk->index[chunk->at];
	struct cs_etm_token token;

	cs_etm_parser__read(&flow->parser, chunk->bytes + chunk->at, &token);
	if (token.size > left) {
		memcpy(flow->cut, chunk->bytes + chunk->at, left);
		flow->cut_size = left;
		flow->cut_index = index;
		chunk->at = chunk->end;
		return true;
	}

	if (flow->to_context &&
	    token.kind == (flow->state == RUNNING ? CS_ETM_TOKEN_ATOMS : CS_ETM_TOKEN_ADDRESS)) {
		flow->due = flow->to_context;
		flow->to_context = 0;
		return true;
	}

	cs_etm_parser__accept(&flow->parser, &token);
	chunk->at += token.size;
	return act(flow, &token, index);
}

/* Call this with each new chunk, before it is fed. */
void cs_etm_flow__join(struct cs_etm_flow *flow, struct cs_etm_chunk *chunk)
{
	if (!flow->cut_size)
		return;

	chunk->at -= flow->cut_size;
	memcpy(chunk->bytes + chunk->at, flow->cut, flow->cut_size);
	chunk->index[chunk->at] = flow->cut_index;
	flow->cut_size = 0;
}

enum cs_etm_outcome cs_etm_flow__feed(struct cs_etm_flow *flow, struct cs_etm_chunk *chunk)
{
	struct cs_etm_walk *walk = &flow->walk;

	/* Another source may have changed the code. */
	if (walk->window.version != *walk->client->version)
		walk->window.size = 0;

	while (!walk->client->full) {
		if (flow->due) {
			give_next(flow);
		} else if (chunk->at == chunk->end) {
			give_all_ranges(flow);
			return CS_ETM_DONE;
		} else if (walk->nr_ranges > CS_ETM_MAX_RUN - CS_ETM_MAX_ATOMS) {
			give_all_ranges(flow);
		} else if (!flow->aligned) {
			align(flow, chunk);
		} else {
			size_t before = chunk->at;

			if (flow->state == RUNNING && flow->has_context && !flow->nr_notes &&
			    !hurry(flow, chunk))
				return CS_ETM_GAVE_UP;
			if (chunk->at == before && !take_packet(flow, chunk))
				return CS_ETM_GAVE_UP;
		}
	}

	return CS_ETM_FULL;
}

/* The last chunk has been fed. */
void cs_etm_flow__end(struct cs_etm_flow *flow)
{
	u32 nr = 0;

	if (flow->state == UNANNOUNCED && flow->seen)
		announce(flow);

	/* A packet that is cut short is an error, at which OpenCSD forgets all. */
	if (flow->cut_size && flow->state >= RUNNING) {
		flow->nr_notes = 0;
		flow->overflowed = false;
	}

	while (nr < flow->nr_notes && flow->notes[nr].type != OCSD_GEN_TRC_ELEM_TRACE_ON &&
	       flow->notes[nr].type != OCSD_GEN_TRC_ELEM_EXCEPTION_RET)
		nr++;

	keep_times(flow, nr);
	while (flow->due)
		give_next(flow);

	give(flow, &(struct note) {
		.type = OCSD_GEN_TRC_ELEM_EO_TRACE,
		.number = flow->overflowed ? UNSYNC_OVERFLOW : UNSYNC_EOT,
	});
}

/* What follows does not go on from the last chunk. */
void cs_etm_flow__break(struct cs_etm_flow *flow)
{
	cs_etm_parser__init(&flow->parser, &flow->unit);
	keep_times(flow, 0);
	lose_flow(flow, UNANNOUNCED);
	flow->aligned = false;
	flow->zeros = 0;
	flow->seen = 0;
	flow->threw = false;
	flow->cut_size = 0;
	flow->overflowed = false;
	flow->marked = flow->parser.version <= CS_ETM_VERSION_ETE ||
		       !(flow->unit.idr0 & TRCIDR0_TSMARK);
}

void cs_etm_flow__begin(struct cs_etm_flow *flow)
{
	cs_etm_flow__break(flow);
	memset(&flow->element, 0, sizeof(flow->element));
	flow->had_context = false;
	flow->given = 0;
	flow->ranges_given = 0;
	flow->walk.nr_ranges = 0;
	flow->walk.window.size = 0;
}

/* Returns NULL for a unit that is for OpenCSD alone. */
struct cs_etm_flow *cs_etm_flow__new(struct cs_etm_client *client, u8 id,
				     const struct cs_etm_unit *unit)
{
	struct cs_etm_flow *flow;
	u8 version;

	/* It can speculate. */
	if (unit->idr8)
		return NULL;

	flow = calloc(1, sizeof(*flow));
	if (!flow || !make_room(flow)) {
		free(flow);
		return NULL;
	}

	flow->unit = *unit;
	cs_etm_flow__begin(flow);
	version = flow->parser.version;

	flow->walk.client = client;
	flow->walk.id = id;
	flow->walk.stacks = unit->configr & TRCCONFIGR_RS;
	if (unit->devarch || (version & 0xf) >= 4)
		flow->walk.features |= CS_ETM_A64_POINTER_AUTH;
	if (version >= 0x43 && (unit->idr2 & TRCIDR2_WFXMODE))
		flow->walk.features |= CS_ETM_A64_WAITS;

	return flow;
}

void cs_etm_flow__free(struct cs_etm_flow *flow)
{
	if (flow)
		free(flow->notes);
	free(flow);
}
