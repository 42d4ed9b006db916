/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping each page of code that has been read, with its index
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_PAGES_H__
#define INCLUDE__UTIL_PERF_CS_ETM_PAGES_H__

#include "cs-etm-decoder/cs-etm-a64.h"
#include "cs-etm-history.h"

struct hashmap;

struct cs_etm_pages {
	struct hashmap *by_place;
};

void cs_etm_pages__open(struct cs_etm_pages *pages, struct machine *machine,
			struct cs_etm_mapped mapped, u64 address, int features,
			struct cs_etm_window *window);
void cs_etm_pages__exit(struct cs_etm_pages *pages);

#endif
