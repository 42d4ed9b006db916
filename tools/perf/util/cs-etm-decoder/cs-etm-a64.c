// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the waypoints of AArch64 code: the instructions that trace has an atom for
 *
 * See the Arm Architecture Reference Manual, Arm DDI 0487, on the A64 encodings.
 */

#include <endian.h>
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-a64.h"

/* Bits 28:26 of branches, exceptions and system instructions */
#define CLASS_MASK	0x1c000000
#define CLASS_BRANCH	0x14000000

#define AUTH		CS_ETM_A64_POINTER_AUTH

static const struct encoding {
	u32 mask, value;
	u8 waypoint;
	u8 needs;
	/* The field that has the target, in instructions from this one */
	u8 low, bits;
} encodings[] = {
	{ 0xff000010, 0x54000000, CS_ETM_WP_CONDITIONAL, 0, 5, 19 },	/* B.cond */
	{ 0xfc000000, 0x94000000, CS_ETM_WP_CALL, 0, 0, 26 },		/* BL */
	{ 0xfc000000, 0x14000000, CS_ETM_WP_BRANCH, 0, 0, 26 },		/* B */
	{ 0x7e000000, 0x34000000, CS_ETM_WP_CONDITIONAL, 0, 5, 19 },	/* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, CS_ETM_WP_CONDITIONAL, 0, 5, 14 },	/* TBZ, TBNZ */
	{ 0xfffffc1f, 0xd65f0000, CS_ETM_WP_RETURN, 0, 0, 0 },		/* RET */
	{ 0xfffffc1f, 0xd61f0000, CS_ETM_WP_INDIRECT, 0, 0, 0 },	/* BR */
	{ 0xfffffc1f, 0xd63f0000, CS_ETM_WP_INDIRECT_CALL, 0, 0, 0 },	/* BLR */
	{ 0xffffffff, 0xd69f03e0, CS_ETM_WP_EXCEPTION_RETURN, 0, 0, 0 },/* ERET */
	{ 0xfffff0ff, 0xd50330df, CS_ETM_WP_ISB, 0, 0, 0 },		/* ISB */
	{ 0xffffffdf, 0xd503205f, CS_ETM_WP_WAIT, CS_ETM_A64_WAITS, 0, 0 }, /* WFE, WFI */
	{ 0xfffffbff, 0xd65f0bff, CS_ETM_WP_RETURN, AUTH, 0, 0 },	/* RETAA, RETAB */
	{ 0xfffff800, 0xd71f0800, CS_ETM_WP_INDIRECT, AUTH, 0, 0 },	/* BRAA, BRAB */
	{ 0xfffff81f, 0xd61f081f, CS_ETM_WP_INDIRECT, AUTH, 0, 0 },	/* BRAAZ, BRABZ */
	{ 0xfffff800, 0xd73f0800, CS_ETM_WP_INDIRECT_CALL, AUTH, 0, 0 },/* BLRAA, BLRAB */
	{ 0xfffff81f, 0xd63f081f, CS_ETM_WP_INDIRECT_CALL, AUTH, 0, 0 },/* BLRAAZ, BLRABZ */
	{ 0xfffffbff, 0xd69f0bff, CS_ETM_WP_EXCEPTION_RETURN, AUTH, 0, 0 }, /* ERETAA, ERETAB */
	{ 0xfe000000, 0x54000000, CS_ETM_WP_UNSURE, 0, 0, 0 },		/* BC.cond, RETAASPPC */
	{ 0x7e000000, 0x74000000, CS_ETM_WP_UNSURE, 0, 0, 0 },		/* CB<cc> */
	{ 0xfffffbe0, 0xd65f0be0, CS_ETM_WP_UNSURE, AUTH, 0, 0 },	/* RETAASPPCR */
	{ 0xffffffc0, 0xd5031000, CS_ETM_WP_UNSURE, CS_ETM_A64_WAITS, 0, 0 }, /* WFET, WFIT */
	{ 0xffffffe0, 0xd5233060, CS_ETM_WP_UNSURE, 0, 0, 0 },		/* TSTART */
	{ 0xffff0000, 0x00000000, CS_ETM_WP_UNSURE, 0, 0, 0 },		/* UDF */
};

static const struct encoding *classify(u32 opcode, unsigned int features)
{
	if ((opcode & CLASS_MASK) != CLASS_BRANCH && opcode >> 16)
		return NULL;

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		if ((opcode & encodings[i].mask) == encodings[i].value &&
		    !(encodings[i].needs & ~features))
			return &encodings[i];
	}

	return NULL;
}

/* From the end of a branch to its target */
static s32 jump(const struct encoding *encoding, u32 opcode)
{
	s32 field;

	if (!encoding->bits)
		return 0;

	field = (s32)(opcode << (32 - encoding->low - encoding->bits)) >> (32 - encoding->bits);
	return (field - 1) * CS_ETM_A64_SIZE;
}

/* Fill in a step for each of @nr instructions, of which a window can hold no more. */
void cs_etm_a64__index(const u8 *code, size_t nr, unsigned int features, struct cs_etm_step *steps)
{
	struct cs_etm_step step = { .waypoint = CS_ETM_WP_NONE };
	const struct encoding *encoding;
	u32 opcode;

	while (nr--) {
		memcpy(&opcode, code + nr * CS_ETM_A64_SIZE, sizeof(opcode));
		opcode = le32toh(opcode);
		encoding = classify(opcode, features);
		if (encoding) {
			step.jump = jump(encoding, opcode);
			step.count = 0;
			step.waypoint = encoding->waypoint;
		}

		step.count++;
		steps[nr] = step;
	}
}
