/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The order in which to search a file's buffers for an AUX record's trace
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_INDEX_H__
#define INCLUDE__UTIL_PERF_CS_ETM_INDEX_H__

#include <stddef.h>

struct auxtrace_index_entry;
struct list_head;

/* All the entries of a file's index. A search spreads out from number @near. */
struct cs_etm_index {
	struct auxtrace_index_entry *entries;
	size_t nr, near;
};

int cs_etm_index__init(struct cs_etm_index *index, struct list_head *parts);
size_t cs_etm_index__guess(const struct cs_etm_index *index, size_t tries);

#endif
