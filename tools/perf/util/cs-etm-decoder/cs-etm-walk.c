// SPDX-License-Identifier: GPL-2.0
/*
 * Walking AArch64 code from one waypoint to the next
 *
 * Each call adds at most one range. Where the trace does not suit the code, the walk
 * does as OpenCSD does, so that it makes no difference which of them was used.
 */

#include <linux/kernel.h>

#include "cs-etm-walk.h"

/* No block of code is nearly this long, and a run's count must not wrap. */
#define MAX_RANGE	4000000

/* The step at the walk's place, or NULL if the code there cannot be read */
static const struct cs_etm_step *find_step(struct cs_etm_walk *walk)
{
	struct cs_etm_client *client = walk->client;
	struct cs_etm_window *window = cs_etm_window__slot(client->windows, walk->pc);

	if (client->blind) {
		if (!walk->asked && (s64)walk->pc >= 0) {
			client->find(client, walk->id, walk->pc, walk->features, NULL);
			walk->asked = true;
		}
		return NULL;
	}

	if (!cs_etm_window__has(window, walk->pc, *client->version)) {
		client->find(client, walk->id, walk->pc, walk->features, window);
		window->version = *client->version;
	}

	return window->steps ? &window->steps[(walk->pc - window->start) / CS_ETM_A64_SIZE] : NULL;
}

/* Go on until @end, or if that is 0 to a waypoint. Sets @last to the last step, if it can. */
static enum cs_etm_walked advance(struct cs_etm_walk *walk, u64 end, bool taken,
				  struct cs_etm_step *last)
{
	struct cs_etm_range range = { .start = walk->pc, .waypoint = CS_ETM_WP_NONE };
	const struct cs_etm_step *step;
	u64 count;

	do {
		if (walk->pc >= CS_ETM_LAST_PAGE)
			return CS_ETM_WALKED_ASTRAY;

		step = find_step(walk);
		if (!step)
			break;

		count = end ? min_t(u64, step->count, (end - walk->pc) / CS_ETM_A64_SIZE) :
			      step->count;
		range.count += count;
		range.waypoint = count == step->count ? step->waypoint : CS_ETM_WP_NONE;
		walk->pc += count * CS_ETM_A64_SIZE;
		*last = *step;
		if (range.waypoint == CS_ETM_WP_UNSURE || range.count > MAX_RANGE)
			return CS_ETM_WALKED_ASTRAY;
	} while (end ? walk->pc != end : range.waypoint == CS_ETM_WP_NONE);

	range.taken = taken || !step;
	if (range.count)
		walk->ranges[walk->nr_ranges++] = range;

	walk->fell = !range.taken;
	walk->lost |= !step;
	return step ? CS_ETM_WALKED : CS_ETM_WALKED_TO_GAP;
}

/* Call this before each atom and exception. Returns false if the stack lacks an entry. */
bool cs_etm_walk__pop(struct cs_etm_walk *walk)
{
	if (!walk->may_pop)
		return true;
	if (!walk->depth)
		return false;

	walk->pc = walk->returns[walk->top-- % CS_ETM_RETURN_STACK];
	walk->depth--;
	walk->may_pop = false;
	walk->lost = false;
	return true;
}

enum cs_etm_walked cs_etm_walk__atom(struct cs_etm_walk *walk, bool taken)
{
	struct cs_etm_step step;
	enum cs_etm_walked walked = advance(walk, 0, taken, &step);

	if (walked != CS_ETM_WALKED)
		return walked;

	if (!taken)
		return walk->client->strict && (step.waypoint == CS_ETM_WP_BRANCH ||
						step.waypoint == CS_ETM_WP_CALL) ?
		       CS_ETM_WALKED_ASTRAY : CS_ETM_WALKED;

	if (walk->stacks && (step.waypoint == CS_ETM_WP_CALL ||
			     step.waypoint == CS_ETM_WP_INDIRECT_CALL))
		cs_etm_walk__push(walk, walk->pc);

	walk->pc += step.jump;
	if (step.waypoint >= CS_ETM_WP_INDIRECT_CALL) {
		walk->lost = true;
		walk->may_pop = walk->stacks;
	}

	return step.waypoint == CS_ETM_WP_EXCEPTION_RETURN ? CS_ETM_WALKED_TO_EXCEPTION_RETURN :
							     CS_ETM_WALKED;
}

/* Go on to the @address at which an exception was taken. */
enum cs_etm_walked cs_etm_walk__to(struct cs_etm_walk *walk, u64 address)
{
	struct cs_etm_step step;

	if (walk->pc == address || (walk->pc > address && walk->client->strict))
		return CS_ETM_WALKED;

	/* An older OpenCSD goes on from beyond it, for as long as it can read code. */
	if (walk->pc > address && find_step(walk))
		return CS_ETM_WALKED_ASTRAY;

	return advance(walk, address, true, &step);
}
