// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping each page of code that has been read, with its index
 *
 * A page is known by its file and offset, never by its address, so it cannot go out of
 * date. It does not change or move once it is made, so a window needs no lock.
 */

#include <linux/err.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "cs-etm-pages.h"
#include "dso.h"
#include "hashmap.h"
#include "map.h"

#define PAGE_BYTES	((u64)1 << CS_ETM_WINDOW_BITS)
#define FEATURE_SETS	((CS_ETM_A64_POINTER_AUTH | CS_ETM_A64_WAITS) + 1)

struct page {
	/* The list of the files that have been checked holds a reference. */
	struct dso *dso;
	u64 offset;
	/* What was asked for, and what the file has of it */
	size_t wanted, size;
	struct cs_etm_step *steps[FEATURE_SETS];
	u8 code[];
};

static size_t hash_place(long key, void *ctx __maybe_unused)
{
	const struct page *page = (void *)key;

	return (size_t)RC_CHK_ACCESS(page->dso) + page->offset;
}

static bool same_place(long key, long other, void *ctx __maybe_unused)
{
	const struct page *a = (void *)key, *b = (void *)other;

	return RC_CHK_EQUAL(a->dso, b->dso) && a->offset == b->offset && a->wanted == b->wanted;
}

static struct page *find_page(struct cs_etm_pages *pages, struct machine *machine,
			      const struct page *place)
{
	struct hashmap *by_place = pages->by_place ?: hashmap__new(hash_place, same_place, NULL);
	struct page *page;
	ssize_t size;

	if (IS_ERR(by_place))
		return NULL;

	pages->by_place = by_place;
	if (hashmap__find(by_place, place, &page))
		return page;

	page = malloc(sizeof(*page) + place->wanted);
	if (!page)
		return NULL;

	*page = *place;
	size = dso__data_read_offset(page->dso, machine, page->offset, page->code, page->wanted);
	page->size = size > 0 ? round_down(size, CS_ETM_A64_SIZE) : 0;
	if (hashmap__add(by_place, page, page)) {
		free(page);
		return NULL;
	}

	return page;
}

static const struct cs_etm_step *find_steps(struct page *page, int features)
{
	size_t nr = page->size / CS_ETM_A64_SIZE;

	if (!page->steps[features]) {
		page->steps[features] = malloc(nr * sizeof(struct cs_etm_step));
		if (page->steps[features])
			cs_etm_a64__index(page->code, nr, features, page->steps[features]);
	}

	return page->steps[features];
}

/*
 * Set @window to what is around @address, which is a multiple of 4. With no
 * @mapped.map, that cannot be read. With negative @features, it has no steps.
 */
void cs_etm_pages__open(struct cs_etm_pages *pages, struct machine *machine,
			struct cs_etm_mapped mapped, u64 address, int features,
			struct cs_etm_window *window)
{
	u64 first = max(mapped.first, round_down(address, PAGE_BYTES));
	u64 last = min(mapped.last, address | (PAGE_BYTES - 1));
	struct page *page = NULL;

	first = min(round_up(first, CS_ETM_A64_SIZE), address);
	last = max(last, address + CS_ETM_A64_SIZE - 1);
	*window = (struct cs_etm_window) {
		.start = first, .size = round_down(last - first + 1, CS_ETM_A64_SIZE),
	};

	if (!mapped.map)
		return;

	page = find_page(pages, machine, &(struct page) {
		.dso = map__dso(mapped.map), .offset = map__map_ip(mapped.map, first),
		.wanted = window->size,
	});
	if (!page || address - first >= page->size) {
		*window = (struct cs_etm_window) { .start = address, .size = CS_ETM_A64_SIZE };
		return;
	}

	window->size = page->size;
	window->code = page->code;
	window->steps = features < 0 ? NULL : find_steps(page, features);
}

void cs_etm_pages__exit(struct cs_etm_pages *pages)
{
	struct hashmap_entry *entry;
	struct page *page;
	size_t bucket;

	if (!pages->by_place)
		return;

	hashmap__for_each_entry(pages->by_place, entry, bucket) {
		page = entry->pvalue;
		for (int i = 0; i < FEATURE_SETS; i++)
			free(page->steps[i]);
		free(page);
	}
	hashmap__free(pages->by_place);
}
