// SPDX-License-Identifier: GPL-2.0
/*
 * What share of a CoreSight trace was lost
 *
 * The kernel counts only what it takes from a sink and has no room for. No
 * hardware counts what it overwrites or drops, and nor does a disabled event.
 */

#include <linux/bitfield.h>
#include <linux/coresight-pmu.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>

#include "cs-etm-share.h"
#include "debug.h"

/* Count a PERF_RECORD_AUX. */
void cs_etm_share__add(struct cs_etm_share *share, u64 size, u64 flags)
{
	u64 dropped = FIELD_GET(CS_AUX_FLAG_DROPPED_MASK, flags) * CS_AUX_DROPPED_UNIT;

	share->kept += size;
	share->dropped += dropped;
	if (dropped && FIELD_GET(CS_AUX_FLAG_GAP_MASK, flags) == CS_AUX_GAP_FULL)
		share->measured++;
}

/* Says nothing if nothing was lost. */
void cs_etm_share__report(const struct cs_etm_share *share, const struct cs_etm_losses *losses)
{
	u64 made = share->kept + share->dropped, count = 0;

	for (int loss = 0; loss < CS_ETM_LOSS_MAX; loss++) {
		for (int cpu = 0; cpu <= MAX_NR_CPUS; cpu++)
			count += losses->count[loss][cpu];
	}

	if (count && !share->dropped)
		pr_warning("cs_etm: how much of the trace is missing cannot be known.\n");
	else if (count)
		pr_warning("cs_etm: %s %.3g%% of the trace is missing%s.\n",
			   count == share->measured ? "about" : "at least",
			   100.0 * share->dropped / made,
			   count == share->measured ? "" : "; how much more cannot be known");
}
