// SPDX-License-Identifier: GPL-2.0
/*
 * round-trip SEED: walk through a random program, encode the walk, and have
 * OpenCSD decode it. The seed's low bits choose the options. Both accounts of
 * the walk are printed, as "ran" and "saw" lines.
 */
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "qemu/osdep.h"
#include "hw/coresight/etm4-encoder.h"

#define WORDS	2048
#define RUNS	20000

/* Copies of the program, far enough apart to need each form of address */
static const uint64_t bases[] = { 0x400000, 0x8400000, 0xffff800080000000 };
static uint32_t code[WORDS];
static ARMBranchKind kinds[WORDS];
static int offsets[WORDS];
static uint8_t trace[RUNS * ETM4_MAX_RUN_BYTES];
static size_t length;

static bool one_in(int n)
{
	return !(random() % n);
}

static uint64_t anywhere(void)
{
	return bases[random() % 3] + random() % WORDS * 4;
}

static void make_program(void)
{
	static const struct {
		uint32_t code;
		ARMBranchKind kind;
		int bits, shift;
	} forms[] = {
		{ 0x54000001, ARM_BRANCH_NOT_TAKEN, 19, 5 },
		{ 0xb4000000, ARM_BRANCH_NOT_TAKEN, 19, 5 },
		{ 0x36000000, ARM_BRANCH_NOT_TAKEN, 14, 5 },
		{ 0x14000000, ARM_BRANCH_DIRECT, 26 },
		{ 0x94000000, ARM_BRANCH_DIRECT_CALL, 26 },
		{ 0xd5033fdf, ARM_BRANCH_ISB },
		{ 0xd63f0000, ARM_BRANCH_INDIRECT_CALL },
		{ 0xd65f03c0, ARM_BRANCH_RETURN },
		{ 0xd69f03e0, ARM_BRANCH_ERET },
		{ 0xd61f0000, ARM_BRANCH_INDIRECT },
		{ 0xd503201f, ARM_BRANCH_NONE },
	};

	for (int i = 0; i < WORDS; i++) {
		int n = i == WORDS - 1 ? 9 : one_in(4) ? random() % 10 : 10;

		offsets[i] = random() % WORDS - i;
		kinds[i] = forms[n].kind;
		code[i] = forms[n].code |
			  (offsets[i] & ((1 << forms[n].bits) - 1)) << forms[n].shift;
	}
}

static uint64_t branch(Etm4Encoder *e, uint64_t pc)
{
	static uint64_t stack[256];
	static uint8_t depth;
	int at = pc / 4 % WORDS;
	ARMBranchKind kind = kinds[at];
	uint64_t target = anywhere();

	if (kind == ARM_BRANCH_NOT_TAKEN && !one_in(3))
		kind = ARM_BRANCH_DIRECT;

	if (kind == ARM_BRANCH_DIRECT || kind == ARM_BRANCH_DIRECT_CALL)
		target = pc + 4 * offsets[at];
	else if (kind == ARM_BRANCH_NOT_TAKEN || kind == ARM_BRANCH_ISB)
		target = pc + 4;
	else if (kind == ARM_BRANCH_RETURN && stack[depth] && !one_in(8))
		target = stack[depth--];

	if (kind == ARM_BRANCH_DIRECT_CALL || kind == ARM_BRANCH_INDIRECT_CALL)
		stack[++depth] = pc + 4;

	etm4_encode_branch(e, pc, target, kind);
	return target;
}

static void take_bytes(Etm4Encoder *e)
{
	memcpy(trace + length, e->bytes, e->length);
	length += e->length;
	e->length = 0;
}

static void walk(const Etm4Options *options)
{
	uint64_t pc = anywhere(), end, time = 1;
	Etm4Context context = { };
	Etm4Encoder e;
	bool exception;

	etm4_encoder_init(&e, options);
	for (int run = 0; run < RUNS; run++, take_bytes(&e)) {
		for (end = pc; !(exception = one_in(200)) && !kinds[end / 4 % WORDS]; )
			end += 4;
		end += exception ? 0 : 4;

		etm4_encode_open(&e, pc, context, exception);
		if (end != pc)
			printf("ran range %" PRIx64 " %" PRIx64 " %x\n", pc, end,
			       context.context_id);
		if (exception) {
			etm4_encode_exception(&e, ETM4_EXC_IRQ, end);
			printf("ran exception %" PRIx64 "\n", end);
		}
		etm4_encode_cycles(&e, (end - pc) / 4);
		pc = exception ? anywhere() : branch(&e, end - 4);

		/* A decoder shows a timestamp only with the next branch. */
		if (one_in(20) && run < RUNS - 100) {
			time += random() >> random() % 31;
			etm4_encode_timestamp(&e, time);
			printf("ran time %" PRIx64 "\n", time);
		}
		if (exception || one_in(100)) {
			context.context_id = random();
			pc = anywhere();
			if (!exception)
				(one_in(4) ? etm4_encode_overflow : etm4_encode_gap)(&e);
		}
	}
	etm4_encoder_flush(&e);
	take_bytes(&e);
}

static ocsd_datapath_resp_t on_element(const void *unused, const ocsd_trc_index_t index,
				       const uint8_t id, const ocsd_generic_trace_elem *elem)
{
	static uint32_t context_id;

	if (elem->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT)
		context_id = elem->context.context_id;
	else if (elem->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		printf("saw range %" PRIx64 " %" PRIx64 " %x\n", elem->st_addr, elem->en_addr,
		       context_id);
	else if (elem->elem_type == OCSD_GEN_TRC_ELEM_EXCEPTION)
		printf("saw exception %" PRIx64 "\n", elem->en_addr);
	else if (elem->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP)
		printf("saw time %" PRIx64 "\n", elem->timestamp);

	return OCSD_RESP_CONT;
}

static bool decode(const Etm4Options *options)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	ocsd_etmv4_cfg config = {
		.reg_idr0 = 0x28000ea1, .reg_idr1 = 0x4100f443, .reg_idr2 = 0x20001088,
		.reg_configr = 0x840 | options->branch_broadcast << 3 |
			       !!options->cycle_threshold << 4 | options->return_stack << 12,
		.reg_traceidr = 0x10, .arch_ver = ARCH_AA64, .core_prof = profile_CortexA,
	};
	uint32_t used;
	uint8_t id;

	ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER,
			       &config, &id);
	ocsd_dt_set_gen_elem_outfn(tree, on_element, NULL);
	for (int i = 0; i < 3; i++)
		ocsd_dt_add_buffer_mem_acc(tree, bases[i], OCSD_MEM_SPACE_ANY, (uint8_t *)code,
					   sizeof(code));

	return !ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, length, trace, &used) &&
	       !ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
}

int main(int argc, char **argv)
{
	int seed = atoi(argv[1]);
	Etm4Options options = {
		.context_id = true, .return_stack = seed & 1, .branch_broadcast = seed & 2,
		.cycle_threshold = seed & 4, .sync_period = seed & 8 ? 256 : 4096,
	};

	srandom(seed);
	make_program();
	walk(&options);

	return !decode(&options);
}
