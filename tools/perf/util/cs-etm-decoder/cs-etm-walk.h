/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walking AArch64 code from one waypoint to the next
 */

#ifndef INCLUDE__CS_ETM_WALK_H__
#define INCLUDE__CS_ETM_WALK_H__

#include <linux/compiler.h>

#include "cs-etm-flow.h"

#define CS_ETM_RETURN_STACK	16
/* No code is here, and to OpenCSD it is an error to read up to the end of memory. */
#define CS_ETM_LAST_PAGE	(-1ULL << CS_ETM_WINDOW_BITS)

/**
 * struct cs_etm_walk - a place in a program
 * @client:	Who has the code.
 * @id:		The source.
 * @features:	Which instructions are waypoints for it.
 * @stacks:	It has a return stack, and may leave out an address that is on top.
 * @pc:		The next instruction.
 * @lost:	@pc is only where the walk was last. It waits for an address.
 * @may_pop:	If no address comes, the return stack has it.
 * @fell:	The last waypoint was not taken.
 * @asked:	A blind client has been told of an address in this context.
 * @window:	The last that was used, or an empty one.
 * @returns:	The return stack.
 * @top:	The place of its newest entry.
 * @depth:	How many it has.
 * @nr_ranges:	How many ranges the client has yet to be given.
 * @ranges:	Those.
 */
struct cs_etm_walk {
	struct cs_etm_client *client;
	u8 id;
	unsigned int features;
	bool stacks;
	u64 pc;
	bool lost, may_pop, fell, asked;
	struct cs_etm_window window;
	u64 returns[CS_ETM_RETURN_STACK];
	unsigned int top, depth;
	u32 nr_ranges;
	struct cs_etm_range ranges[CS_ETM_MAX_RUN];
};

enum cs_etm_walked {
	CS_ETM_WALKED,
	/* It stopped at code that cannot be read. */
	CS_ETM_WALKED_TO_GAP,
	CS_ETM_WALKED_TO_EXCEPTION_RETURN,
	/* What comes next is for OpenCSD to say. */
	CS_ETM_WALKED_ASTRAY,
};

bool cs_etm_walk__pop(struct cs_etm_walk *walk);
enum cs_etm_walked cs_etm_walk__atom(struct cs_etm_walk *walk, bool taken);
enum cs_etm_walked cs_etm_walk__to(struct cs_etm_walk *walk, u64 address);

static inline void cs_etm_walk__push(struct cs_etm_walk *walk, u64 address)
{
	walk->returns[++walk->top % CS_ETM_RETURN_STACK] = address;
	walk->depth += walk->depth < CS_ETM_RETURN_STACK;
}

/*
 * Follow as many of @atoms as need nothing but a window that has been found, and return
 * the rest. Decoding spends most of its time here.
 */
static __always_inline u32 cs_etm_walk__atoms(struct cs_etm_walk *walk, u32 atoms)
{
	struct cs_etm_range *range = walk->ranges + walk->nr_ranges;
	const struct cs_etm_step *steps = walk->window.steps;
	u64 pc = walk->pc, start = walk->window.start, size = walk->window.size;
	bool stacks = walk->stacks, taken, fell = walk->fell;
	struct cs_etm_window *other;
	struct cs_etm_step step;

	while (atoms > 1) {
		if (unlikely(pc - start >= size)) {
			other = cs_etm_window__slot(walk->client->windows, pc);
			if (!cs_etm_window__has(other, pc, *walk->client->version) || !other->steps)
				break;

			walk->window = *other;
			steps = other->steps;
			start = other->start;
			size = other->size;
		}

		step = steps[(pc - start) / CS_ETM_A64_SIZE];
		taken = atoms & 1;
		if (unlikely(step.waypoint > (taken ? CS_ETM_WP_RETURN : CS_ETM_WP_WAIT)))
			break;

		*range++ = (struct cs_etm_range) { pc, step.count, step.waypoint, taken };
		pc += step.count * CS_ETM_A64_SIZE;
		atoms >>= 1;
		fell = !taken;
		if (stacks && (step.waypoint == CS_ETM_WP_CALL ||
			       step.waypoint == CS_ETM_WP_INDIRECT_CALL))
			cs_etm_walk__push(walk, pc);

		pc += step.jump & -(s32)taken;
		if (step.waypoint >= CS_ETM_WP_INDIRECT_CALL) {
			walk->lost = true;
			walk->may_pop = stacks;
			break;
		}
	}

	walk->pc = pc;
	walk->fell = fell;
	walk->nr_ranges = range - walk->ranges;
	return atoms;
}

#endif
