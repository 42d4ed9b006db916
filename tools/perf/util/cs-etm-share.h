/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What share of a CoreSight trace was lost
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_SHARE_H__
#define INCLUDE__UTIL_PERF_CS_ETM_SHARE_H__

#include <linux/types.h>

#include "cs-etm-loss.h"

struct cs_etm_share {
	/* In bytes */
	u64 kept;
	u64 dropped;
	/* The losses of which @dropped is the whole */
	u64 measured;
};

void cs_etm_share__add(struct cs_etm_share *share, u64 size, u64 flags);
void cs_etm_share__report(const struct cs_etm_share *share, const struct cs_etm_losses *losses);

#endif
