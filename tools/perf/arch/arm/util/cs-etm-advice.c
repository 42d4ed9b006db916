// SPDX-License-Identifier: GPL-2.0
/*
 * Say what would have kept more of the trace. A remedy is named only if it is not
 * in use, and if this kernel, these sinks and this user's limits allow it.
 */

#include <inttypes.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "../../../util/cs-etm-sinks.h"
#include "../../../util/debug.h"
#include "cs-etm-advice.h"
#include "cs-etm-keep.h"
#include "cs-etm-size.h"

static bool happened(const struct cs_etm_losses *losses, enum cs_etm_loss loss)
{
	return memchr_inv(losses->count[loss], 0, sizeof(losses->count[loss]));
}

/* An ETR's buffer grows with the AUX area. An on-chip one does not. */
static bool an_etr_wrapped(const struct cs_etm_plan *plan, const struct cs_etm_losses *losses)
{
	int cpu;

	cs_etm_cpus__for_each(cpu, &plan->traced) {
		if (losses->count[CS_ETM_LOSS_SINK_FULL][cpu] &&
		    cs_etm_plan__sink_type(cs_etm_plan__sink(plan, cpu).s) == CS_ETM_SINK_SYSMEM)
			return true;
	}

	return false;
}

void cs_etm_advice__give(const struct cs_etm_plan *plan, const struct cs_etm_losses *losses)
{
	bool wrapped = happened(losses, CS_ETM_LOSS_SINK_FULL);
	bool behind = happened(losses, CS_ETM_LOSS_AUX_FULL) ||
		      happened(losses, CS_ETM_LOSS_RECORDS);
	bool small = behind || an_etr_wrapped(plan, losses) ||
		     happened(losses, CS_ETM_LOSS_TRBE_FULL) ||
		     happened(losses, CS_ETM_LOSS_UNKNOWN);
	u64 size = small ? cs_etm_size__larger(plan) : 0;

	if (happened(losses, CS_ETM_LOSS_AUX_FULL) && cs_etm_plan__term(plan, "hold"))
		pr_warning("cs_etm: kernel code, and the tasks of another user, are never made to wait for perf.\n");

	if ((wrapped || behind) && cs_etm_keep__could_drain(plan))
		pr_warning("cs_etm: to keep more, set the term drain=1, which empties the sink while tracing.\n");
	else if ((behind || happened(losses, CS_ETM_LOSS_DRAIN)) && cs_etm_keep__could_hold(plan))
		pr_warning("cs_etm: to keep more, set the term hold=1, which makes the program wait for perf.\n");
	else if (size)
		pr_warning("cs_etm: to keep more, record with -m ,%" PRIu64 "K.\n", size / SZ_1K);
	else if (small || wrapped)
		pr_warning("cs_etm: to keep more, make less trace, as with --filter.\n");
}
