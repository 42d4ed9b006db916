/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Placing trace among the records by its timestamps
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_STAMPS_H__
#define INCLUDE__UTIL_PERF_CS_ETM_STAMPS_H__

#include "cs-etm-history.h"

struct cs_etm_clock;

/* The timestamps of a block. The decoder is before number @next. */
struct cs_etm_stamps {
	u64 *at;
	size_t nr, room, next;
	struct cs_etm_when when;
	/* The likely tick of the next */
	u64 coming;
};

void cs_etm_stamps__reset(struct cs_etm_stamps *stamps);
int cs_etm_stamps__add(struct cs_etm_stamps *stamps, u64 stamp);
bool cs_etm_stamps__pass(struct cs_etm_stamps *stamps, const struct cs_etm_clock *clock,
			 const struct cs_etm_history *history, u64 stamp);
void cs_etm_stamps__rewind(struct cs_etm_stamps *stamps, const struct cs_etm_clock *clock,
			   const struct cs_etm_history *history);

#endif
