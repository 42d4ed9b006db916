// SPDX-License-Identifier: GPL-2.0
/*
 * Run OpenCSD over trace with nothing behind it, and print how many packets or
 * instructions it found.
 *
 *   bare-opencsd packets|code FILE
 *
 * FILE is a list of parts, each a kind, a value, a size and then that many
 * bytes. bench/_bare.py writes it.
 */
#include <err.h>
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind { ETM, CODE, TRACE };

static uint64_t found;

static ocsd_datapath_resp_t packet(const void *unused, ocsd_datapath_op_t op,
				   ocsd_trc_index_t index, const void *it)
{
	found += op == OCSD_OP_DATA;
	return OCSD_RESP_CONT;
}

static ocsd_datapath_resp_t element(const void *unused, ocsd_trc_index_t index,
				    uint8_t id,
				    const ocsd_generic_trace_elem *it)
{
	if (it->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		found += it->num_instr_range;
	return OCSD_RESP_CONT;
}

/* The registers are in the order of perf's header. */
static void add_etm(dcd_tree_handle_t tree, uint8_t id,
		    const uint64_t *registers, int follows)
{
	ocsd_etmv4_cfg etm = {
		.reg_configr = registers[0], .reg_traceidr = id,
		.reg_idr0 = registers[2], .reg_idr1 = registers[3],
		.reg_idr2 = registers[4], .reg_idr8 = registers[5],
		.arch_ver = ARCH_V8, .core_prof = profile_CortexA,
	};

	if (ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I,
				   follows ? OCSD_CREATE_FLG_FULL_DECODER :
				   OCSD_CREATE_FLG_PACKET_PROC, &etm, &id) ||
	    (follows ? ocsd_dt_set_gen_elem_outfn(tree, element, NULL) :
	     ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_SINK,
					    packet, NULL)))
		errx(1, "OpenCSD refuses trace ID %d", id);
}

int main(int argc, char **argv)
{
	FILE *file = argc == 3 ? fopen(argv[2], "r") : NULL;
	int flags = OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC;
	dcd_tree_handle_t tree;
	struct { uint64_t kind, value, size; } part;
	uint32_t used;
	void *bytes;
	int follows;

	if (!file)
		errx(2, "usage: bare-opencsd packets|code FILE");

	tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, flags);
	follows = !strcmp(argv[1], "code");
	while (fread(&part, sizeof(part), 1, file)) {
		bytes = malloc(part.size);
		if (!bytes || !fread(bytes, part.size, 1, file))
			errx(1, "%s is cut short", argv[2]);

		if (part.kind == ETM) {
			add_etm(tree, part.value, bytes, follows);
		} else if (part.kind == CODE) {
			if (follows &&
			    ocsd_dt_add_buffer_mem_acc(tree, part.value,
						       OCSD_MEM_SPACE_ANY,
						       bytes, part.size))
				errx(1, "OpenCSD refuses code at %" PRIx64,
				     part.value);
		} else {
			ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL,
					     NULL);
			ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, part.size,
					     bytes, &used);
			free(bytes);
		}
	}

	printf("%" PRIu64 "\n", found);
	return 0;
}
