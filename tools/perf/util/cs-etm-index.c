// SPDX-License-Identifier: GPL-2.0
/*
 * The order in which to search a file's buffers for an AUX record's trace
 *
 * Both are written as the trace is made, so it is seldom far from the last record's.
 */

#include <errno.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <stdlib.h>

#include "auxtrace.h"
#include "cs-etm-index.h"

/* The caller frees @index->entries. */
int cs_etm_index__init(struct cs_etm_index *index, struct list_head *parts)
{
	struct auxtrace_index *part;
	size_t nr = 0;

	list_for_each_entry(part, parts, list)
		nr += part->nr;

	*index = (struct cs_etm_index) { .entries = calloc(nr, sizeof(*index->entries)) };
	if (!index->entries)
		return -ENOMEM;

	list_for_each_entry(part, parts, list) {
		for (size_t i = 0; i < part->nr; i++)
			index->entries[index->nr++] = part->entries[i];
	}

	return 0;
}

/* The entry to look at after @tries others. Each comes once in the first @index->nr. */
size_t cs_etm_index__guess(const struct cs_etm_index *index, size_t tries)
{
	size_t before = index->near, after = index->nr - 1 - before;

	if (tries > 2 * min(before, after))
		return before < after ? tries : index->nr - 1 - tries;

	return tries % 2 ? index->near + (tries + 1) / 2 : index->near - tries / 2;
}
