/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding the waypoints of AArch64 code: the instructions that trace has an atom for
 */

#ifndef INCLUDE__CS_ETM_A64_H__
#define INCLUDE__CS_ETM_A64_H__

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define CS_ETM_A64_SIZE		4

/* In order of how much there is to do at one */
enum cs_etm_waypoint {
	CS_ETM_WP_CONDITIONAL,
	CS_ETM_WP_ISB,
	CS_ETM_WP_WAIT,
	CS_ETM_WP_BRANCH,
	CS_ETM_WP_CALL,
	CS_ETM_WP_INDIRECT_CALL,
	CS_ETM_WP_INDIRECT,
	CS_ETM_WP_RETURN,
	CS_ETM_WP_EXCEPTION_RETURN,
	/* The code ends before any. */
	CS_ETM_WP_NONE,
	/* Versions of OpenCSD differ on this instruction. */
	CS_ETM_WP_UNSURE,
};

/* What a trace unit takes for a waypoint, beyond those of Armv8.0 */
#define CS_ETM_A64_POINTER_AUTH	0x1
#define CS_ETM_A64_WAITS	0x2

/* From an instruction, a waypoint is the last of @count. If taken, it skips @jump bytes. */
struct cs_etm_step {
	s32 jump;
	u16 count;
	u8 waypoint;
};

/* Instructions that ran in a row. @taken is the last one's atom. */
struct cs_etm_range {
	u64 start;
	u32 count;
	u8 waypoint;
	bool taken;
};

/*
 * Addresses within a page that come from one place in one file. If that cannot be read,
 * there is no @code. The window holds while the addresses' meaning has this @version.
 */
struct cs_etm_window {
	u64 start, size, version;
	const u8 *code;
	const struct cs_etm_step *steps;
};

#define CS_ETM_WINDOW_BITS	12
#define CS_ETM_WINDOWS		512

/* The place for @address in an array of CS_ETM_WINDOWS */
static inline struct cs_etm_window *cs_etm_window__slot(struct cs_etm_window *windows, u64 address)
{
	u64 page = address >> CS_ETM_WINDOW_BITS;

	return &windows[(page ^ page / CS_ETM_WINDOWS) % CS_ETM_WINDOWS];
}

static inline bool cs_etm_window__has(const struct cs_etm_window *window, u64 address, u64 version)
{
	return address - window->start < window->size && window->version == version;
}

static inline bool cs_etm_range__branches(const struct cs_etm_range *range)
{
	return range->taken && range->waypoint != CS_ETM_WP_ISB &&
	       range->waypoint != CS_ETM_WP_WAIT && range->waypoint != CS_ETM_WP_NONE;
}

void cs_etm_a64__index(const u8 *code, size_t nr, unsigned int features, struct cs_etm_step *steps);

#endif
