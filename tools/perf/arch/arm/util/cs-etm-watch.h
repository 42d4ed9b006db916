/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What perf record learns from the records as they go by
 */

#ifndef INCLUDE__PERF_CS_ETM_WATCH_H__
#define INCLUDE__PERF_CS_ETM_WATCH_H__

#include <linux/types.h>

#include "../../../util/cs-etm-loss.h"
#include "../../../util/cs-etm-share.h"
#include "../../../util/event.h"
#include "cs-etm-plan.h"

/* Room for any record of interest, with its sample ID */
#define CS_ETM_WATCH_WORDS	16

struct cs_etm_watch {
	/* The start of the current record, and how much of it has gone by */
	u64 record[CS_ETM_WATCH_WORDS];
	size_t seen;

	/* The bytes of trace that have been written out */
	u64 saved;
	struct cs_etm_losses losses;
	struct cs_etm_share share;
};

union perf_event *cs_etm_watch__next(struct cs_etm_watch *watch, const void **bytes,
				     size_t *size);
int cs_etm_watch__cpu(const struct cs_etm_plan *plan, const union perf_event *event);
enum cs_etm_loss cs_etm_watch__loss(const struct cs_etm_plan *plan,
				    const union perf_event *event);
void cs_etm_watch__count(struct cs_etm_watch *watch, const struct cs_etm_plan *plan,
			 const union perf_event *event);
void cs_etm_watch__report(struct cs_etm_watch *watch, const struct cs_etm_plan *plan);

#endif
