// SPDX-License-Identifier: GPL-2.0
/*
 * For libFuzzer: what the quick decoder says of any bytes is what OpenCSD
 * says, up to where it gives up.
 *
 * The first two bytes choose the trace unit. The rest is trace, or is put
 * into frames. Each thread's code is made up from its ID and the address.
 */
#include <assert.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-quick.h"

#define MAX_FACTS	300000
#define MAX_TRACE	4096
#define PAGE		4096
#define PAGES		4
#define THREADS		2
#define FIRST_ID	0x10

enum choice {
	FRAMED = 1 << 0, FRAMES = 1 << 1, STACK = 1 << 2, ETE = 1 << 3,
	RECENT = 1 << 4, CONTEXT_ID = 1 << 5, COMMITS = 1 << 6, MARKS = 1 << 7,
	BLIND = 1 << 8, HESITANT = 1 << 9,
};

struct fact {
	u64 type, id, a, b, c, d;
};

static struct story {
	struct fact facts[MAX_FACTS];
	size_t nr;
} told, wanted;

static unsigned int choices, thread[CS_ETM_TRACE_IDS];
static u32 code[THREADS][PAGES * PAGE / 4];
static struct cs_etm_step steps[THREADS][4][PAGES * PAGE / 4];
static u64 version, finished, gave_up;

static void make_code(void)
{
	static const u32 kinds[][2] = {
		{ 0x54000000, 0x00001fef }, { 0x54ffe000, 0x00001fef },
		{ 0x34000000, 0x81001fff }, { 0x3607e000, 0x81f81fff },
		{ 0x14000000, 0x800000ff }, { 0x17ffff00, 0x800000ff },
		{ 0xd61f0000, 0x006003e0 }, { 0xd65f03c0, 0x00000000 },
		{ 0xd69f03e0, 0x00000c1f }, { 0xd61f081f, 0x016007e0 },
		{ 0xd503201f, 0x00001fe0 }, { 0xd503205f, 0x00000020 },
		{ 0xd65f0bff, 0x00000400 }, { 0xd5033fdf, 0x00000000 },
		{ 0x14000000, 0xe3ffffff }, { 0x8b000000, 0x001fffff },
	};
	u32 *word = code[0];

	for (size_t i = 0; i < sizeof(code) / 4; i++) {
		const u32 *kind = kinds[random() % 4 ? 15 : random() % 15];

		word[i] = kind[0] | ((random() << 1 ^ random()) & kind[1]);
	}

	for (int n = 0; n < THREADS * 4 * PAGES; n++) {
		int who = n / 4 / PAGES, features = n / PAGES % 4;
		size_t at = n % PAGES * PAGE / 4;

		cs_etm_a64__index((u8 *)&code[who][at], PAGE / 4, features,
				  &steps[who][features][at]);
	}
}

/* One page in eight cannot be read. */
static bool is_readable(u64 address)
{
	return !(choices & BLIND) && address / PAGE % 8 != 7;
}

static void tell(struct story *story, struct fact fact)
{
	assert(story->nr < MAX_FACTS);
	story->facts[story->nr++] = fact;
}

/* Note all that perf uses of an element. */
static void tell_element(struct story *story, u8 id, u32 index,
			 const ocsd_generic_trace_elem *it)
{
	struct fact fact = { it->elem_type, id };
	const ocsd_pe_context *context = &it->context;

	switch (it->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		fact.a = it->st_addr;
		fact.b = it->num_instr_range;
		fact.c = context->exception_level;
		fact.d = it->last_i_type << 16 | it->last_i_subtype << 8 |
			 it->last_instr_cond << 1 | it->last_instr_exec;
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		fact.a = context->ctxt_id_valid ? context->context_id : -1;
		fact.b = context->vmid_valid ? context->vmid : -1;
		fact.c = context->exception_level;
		fact.d = index;
		thread[id] = fact.a % THREADS;
		version++;
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		fact.a = it->timestamp;
		fact.d = index;
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		fact.a = it->excep_ret_addr ? it->en_addr : -1;
		fact.b = it->exception_number;
		fact.c = context->exception_level;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		if (choices & BLIND)
			return;
		fact.a = it->st_addr;
		fact.c = context->exception_level;
		break;
	case OCSD_GEN_TRC_ELEM_CYCLE_COUNT:
		fact.a = it->has_cc ? it->cycle_count : -1;
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		fact.a = it->trace_on_reason;
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		fact.a = it->unsync_eot_info == UNSYNC_OVERFLOW;
		fact.b = it->unsync_eot_info == UNSYNC_BAD_PACKET;
		break;
	case OCSD_GEN_TRC_ELEM_EVENT:
	case OCSD_GEN_TRC_ELEM_SYNC_MARKER:
		return;
	default:
		break;
	}

	tell(story, fact);
}

/* Stop it where the other gave up: some versions crash on what may follow. */
static ocsd_datapath_resp_t from_opencsd(const void *whole,
					 ocsd_trc_index_t index, u8 id,
					 const ocsd_generic_trace_elem *it)
{
	tell_element(&wanted, id, index, it);
	return *(bool *)whole || wanted.nr < told.nr ? OCSD_RESP_CONT :
						       OCSD_RESP_WAIT;
}

/* No more than is needed, so that OpenCSD keeps nothing for another thread */
static u32 read_code(const void *unused, ocsd_vaddr_t address,
		     ocsd_mem_space_acc_t space, u8 id, u32 size, u8 *to)
{
	if (!is_readable(address))
		return 0;

	memcpy(to, &code[thread[id]][address % (PAGES * PAGE) / 4], 4);
	return 4;
}

static void from_quick(struct cs_etm_client *client, u8 id, u32 index,
		       const ocsd_generic_trace_elem *it)
{
	tell_element(&told, id, index, it);
	client->full = choices & HESITANT;
}

static void run(struct cs_etm_client *client, u8 id, ocsd_ex_level el,
		const struct cs_etm_range *ranges, u32 nr)
{
	static const u32 kinds[] = {
		[CS_ETM_WP_CONDITIONAL] = OCSD_INSTR_BR << 16 | 2,
		[CS_ETM_WP_ISB] = OCSD_INSTR_ISB << 16,
		[CS_ETM_WP_WAIT] = OCSD_INSTR_WFI_WFE << 16,
		[CS_ETM_WP_BRANCH] = OCSD_INSTR_BR << 16,
		[CS_ETM_WP_CALL] = OCSD_INSTR_BR << 16 |
			OCSD_S_INSTR_BR_LINK << 8,
		[CS_ETM_WP_INDIRECT_CALL] = OCSD_INSTR_BR_INDIRECT << 16 |
			OCSD_S_INSTR_BR_LINK << 8,
		[CS_ETM_WP_INDIRECT] = OCSD_INSTR_BR_INDIRECT << 16,
		[CS_ETM_WP_RETURN] = OCSD_INSTR_BR_INDIRECT << 16 |
			OCSD_S_INSTR_V8_RET << 8,
		[CS_ETM_WP_EXCEPTION_RETURN] = OCSD_INSTR_BR_INDIRECT << 16 |
			OCSD_S_INSTR_V8_ERET << 8,
		[CS_ETM_WP_NONE] = OCSD_INSTR_OTHER << 16,
	};

	for (const struct cs_etm_range *it = ranges; it < ranges + nr; it++)
		tell(&told, (struct fact) {
			OCSD_GEN_TRC_ELEM_INSTR_RANGE, id, it->start, it->count,
			el, kinds[it->waypoint] | it->taken });
	client->full = choices & HESITANT;
}

static void find(struct cs_etm_client *client, u8 id, u64 address,
		 unsigned int features, struct cs_etm_window *window)
{
	size_t at = address / PAGE % PAGES * PAGE / 4;

	if (window)
		*window = (struct cs_etm_window) {
			.start = address & -PAGE, .size = PAGE,
			.steps = is_readable(address) ?
				 &steps[thread[id]][features][at] : NULL,
		};
}

static struct cs_etm_unit choose_unit(void)
{
	return (struct cs_etm_unit) {
		.configr = (choices & STACK ? 1 << 12 : 0) |
			   (choices & CONTEXT_ID ? 1 << 6 : 0),
		.idr0 = 0x08000ea1 | (choices & COMMITS ? 0 : 1 << 29) |
			(choices & MARKS ? 1 << 23 : 0),
		.idr1 = choices & ETE ? 0x4100fff0 :
			choices & RECENT ? 0x4100f463 : 0x4100f403,
		.idr2 = choices & RECENT ? 0x80001088 : 0x488,
		.devarch = !(choices & ETE) ? 0 :
			   choices & RECENT ? 0x47715a13 : 0x47705a13,
	};
}

static void ask_opencsd(const u8 *trace, size_t size, int sources, bool whole)
{
	struct cs_etm_unit unit = choose_unit();
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(sources > 1 ?
		OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	int flags = OCSD_CREATE_FLG_FULL_DECODER;
	u32 used;
	u8 id;

#ifdef OCSD_OPFLG_N_UNCOND_DIR_BR_CHK
	flags |= OCSD_OPFLG_N_UNCOND_DIR_BR_CHK |
		 OCSD_OPFLG_CHK_RANGE_CONTINUE |
		 ETM4_OPFLG_PKTDEC_AA64_OPCODE_CHK;
#endif
	for (int i = 0; i < sources; i++) {
		ocsd_etmv4_cfg etm = {
			.reg_idr0 = unit.idr0, .reg_idr1 = unit.idr1,
			.reg_idr2 = unit.idr2, .reg_configr = unit.configr,
			.reg_traceidr = FIRST_ID + i,
			.arch_ver = choices & RECENT ? ARCH_AA64 : ARCH_V8,
			.core_prof = profile_CortexA,
		};
		ocsd_ete_cfg ete = {
			.reg_idr0 = unit.idr0, .reg_idr1 = unit.idr1,
			.reg_idr2 = unit.idr2, .reg_configr = unit.configr,
			.reg_traceidr = FIRST_ID + i,
			.reg_devarch = unit.devarch,
			.arch_ver = ARCH_AA64, .core_prof = profile_CortexA,
		};

		assert(!ocsd_dt_create_decoder(tree, choices & ETE ?
			OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I, flags,
			choices & ETE ? (void *)&ete : &etm, &id));
	}

	ocsd_dt_set_gen_elem_outfn(tree, from_opencsd, &whole);
	ocsd_dt_add_callback_trcid_mem_acc(tree, 0, -1, OCSD_MEM_SPACE_ANY,
					   read_code, NULL);
	ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, size, trace, &used);
	if (whole)
		ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_destroy_dcd_tree(tree);
}

/* Returns whether it came to the end. */
static bool ask_quick(const u8 *trace, size_t size, int sources)
{
	struct cs_etm_quick *quick = calloc(1, sizeof(*quick));
	struct cs_etm_unit unit = choose_unit();
	enum cs_etm_outcome outcome;

	quick->client.element = from_quick;
	quick->client.run = run;
	quick->client.find = find;
	quick->client.version = &version;
	quick->client.blind = choices & BLIND;
#ifdef OCSD_OPFLG_N_UNCOND_DIR_BR_CHK
	quick->client.strict = true;
#endif
	for (int i = 0; i < sources; i++)
		assert(cs_etm_quick__add(quick, FIRST_ID + i, &unit,
					 sources > 1));

	cs_etm_quick__begin(quick, trace, size, 0);
	do
		outcome = cs_etm_quick__go_on(quick);
	while (outcome == CS_ETM_FULL);
	if (outcome == CS_ETM_DONE)
		cs_etm_quick__end(quick);

	cs_etm_quick__exit(quick);
	free(quick);
	return outcome == CS_ETM_DONE;
}

/* The first frame names the source. The others have fifteen bytes each. */
static size_t put_in_frames(const u8 *data, size_t size, u8 *frames)
{
	size_t slot = 1;

	frames[0] = FIRST_ID << 1 | 1;
	for (size_t i = 0; i < size; i++, slot += slot % 16 == 14 ? 2 : 1) {
		frames[slot] = slot % 2 ? data[i] : data[i] & ~1;
		if (slot % 2 == 0)
			frames[slot | 15] |= (data[i] & 1) << slot % 16 / 2;
	}

	return slot & -16;
}

static void print(const char *who, const struct story *story, size_t at)
{
	for (size_t i = at > 3 ? at - 3 : 0; i < story->nr && i < at + 3; i++) {
		const struct fact *it = &story->facts[i];

		fprintf(stderr, "%s %zu: type %lu id %lx: %lx %lx %lx %lx\n",
			who, i, it->type, it->id, it->a, it->b, it->c, it->d);
	}
}

static void summarize(void)
{
	fprintf(stderr, "finished %lu, gave up %lu\n", finished, gave_up);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static u8 trace[2 * MAX_TRACE];
	size_t same = 0;
	int sources;
	bool whole;

	if (!version++) {
		make_code();
		atexit(summarize);
	}
	if (size < 3 || size > MAX_TRACE)
		return 0;

	choices = data[0] | data[1] << 8;
	sources = choices & (FRAMED | FRAMES) ? 2 : 1;
	memset(trace, 0, sizeof(trace));
	size -= 2;
	if ((choices & (FRAMED | FRAMES)) == FRAMED)
		size = put_in_frames(data + 2, size, trace);
	else
		memcpy(trace, data + 2, size);
	if (!size)
		return 0;

	told.nr = 0;
	wanted.nr = 0;
	memset(thread, 0, sizeof(thread));
	whole = ask_quick(trace, size, sources);
	++*(whole ? &finished : &gave_up);
	if (!whole && !told.nr)
		return 0;

	memset(thread, 0, sizeof(thread));
	ask_opencsd(trace, size, sources, whole);

	while (same < told.nr && same < wanted.nr &&
	       !memcmp(&told.facts[same], &wanted.facts[same],
		       sizeof(struct fact)))
		same++;
	if (same == told.nr && (!whole || same == wanted.nr))
		return 0;

	print("quick", &told, same);
	print("OpenCSD", &wanted, same);
	abort();
}
