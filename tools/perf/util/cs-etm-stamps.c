// SPDX-License-Identifier: GPL-2.0
/*
 * Placing trace among the records by its timestamps
 *
 * What ran between two timestamps ran between the records around them. The decoder
 * must read that code before it comes to the second, so a block's timestamps are
 * gathered first. That is done only for a block during which something changed.
 */

#include <errno.h>
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-clock.h"
#include "cs-etm-stamps.h"
#include "util.h"

void cs_etm_stamps__reset(struct cs_etm_stamps *stamps)
{
	stamps->nr = 0;
	stamps->next = 0;
	stamps->when = CS_ETM_ANY_TIME;
	stamps->coming = stamps->when.likely;
}

int cs_etm_stamps__add(struct cs_etm_stamps *stamps, u64 stamp)
{
	if (realloc_array_as_needed(stamps->at, stamps->room, stamps->nr, NULL))
		return -ENOMEM;

	stamps->at[stamps->nr++] = stamp;
	return 0;
}

static struct cs_etm_when place(const struct cs_etm_clock *clock,
				const struct cs_etm_history *history, u64 stamp)
{
	u64 before = cs_etm_history__tick(history, cs_etm_clock__latest(clock, stamp));

	return (struct cs_etm_when) {
		.span.after = cs_etm_history__tick(history, cs_etm_clock__earliest(clock, stamp)),
		.span.before = before,
		.own = before,
		.likely = cs_etm_history__tick(history, cs_etm_clock__between(clock, stamp, 0, 0)),
	};
}

/* The decoder has come to @stamp, or to the start if that is 0. Returns whether that is news. */
bool cs_etm_stamps__pass(struct cs_etm_stamps *stamps, const struct cs_etm_clock *clock,
			 const struct cs_etm_history *history, u64 stamp)
{
	struct cs_etm_when when = CS_ETM_ANY_TIME, next = CS_ETM_ANY_TIME;
	bool news;

	if (!stamps->nr)
		return false;

	while (stamps->next < stamps->nr && stamps->at[stamps->next] <= stamp)
		stamps->next++;

	if (stamp)
		when = place(clock, history, stamp);
	if (stamps->next < stamps->nr)
		next = place(clock, history, stamps->at[stamps->next]);

	/* Until its next exception, the thread causes no more records. */
	when.own = max(min(when.own, stamps->when.own), when.span.after);
	when.span.before = next.span.before;
	stamps->coming = next.likely;

	news = memcmp(&when, &stamps->when, sizeof(when));
	stamps->when = when;
	return news;
}

/* The decoder is at the start of the block. */
void cs_etm_stamps__rewind(struct cs_etm_stamps *stamps, const struct cs_etm_clock *clock,
			   const struct cs_etm_history *history)
{
	size_t nr = stamps->nr;

	cs_etm_stamps__reset(stamps);
	stamps->nr = nr;
	cs_etm_stamps__pass(stamps, clock, history, 0);
}
