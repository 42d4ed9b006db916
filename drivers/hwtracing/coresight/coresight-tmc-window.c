// SPDX-License-Identifier: GPL-2.0
/*
 * Giving an ETR only a part of its buffer
 *
 * An ETR cannot be told to stop at a limit, and most start again from their
 * base address. So to keep it away from trace that has not been read, it gets a
 * window: a ring of its own, inside the buffer.
 */

#include <linux/coresight.h>
#include <linux/dma-mapping.h>
#include <linux/minmax.h>

#include "coresight-priv.h"
#include "coresight-tmc.h"
#include "coresight-tmc-window.h"

/* Each page of the table ends in a link, but for the last. */
static unsigned long etr_sg_entry_at(struct etr_buf *etr_buf, unsigned long offset)
{
	unsigned long n = offset >> ETR_SG_PAGE_SHIFT;
	bool last = offset + ETR_SG_PAGE_SIZE == etr_buf->size;

	return (n + (n - (last && n)) / (ETR_SG_PTRS_PER_PAGE - 1)) * sizeof(sgte_t);
}

static dma_addr_t tmc_pages_address(struct tmc_pages *pages, unsigned long offset)
{
	return pages->daddrs[offset >> PAGE_SHIFT] + offset_in_page(offset);
}

/* Say whether the ring goes on after the page that ends at @end. */
static void etr_sg_mark(struct etr_buf *etr_buf, unsigned long end, sgte_t type)
{
	unsigned long at = etr_sg_entry_at(etr_buf, end - ETR_SG_PAGE_SIZE);
	struct tmc_sg_table *table = etr_buf->table;
	sgte_t *entry = table->table_vaddr + at;

	if (end == etr_buf->size)
		return;

	*entry = (*entry & ~ETR_SG_ET_MASK) | type;
	dma_sync_single_for_device(table->dev->parent,
				   tmc_pages_address(&table->table_pages, at),
				   sizeof(*entry), DMA_TO_DEVICE);
}

/* The ETR must be stopped. With its own table, this is in 4 KiB pages. */
void tmc_etr_window_set(struct etr_buf *etr_buf, unsigned long offset, unsigned long size)
{
	struct etr_window *window = &etr_buf->window;

	if (etr_buf->mode == ETR_MODE_ETR_SG) {
		if (window->offset + window->size != offset + size) {
			etr_sg_mark(etr_buf, window->offset + window->size, ETR_SG_ET_NORMAL);
			etr_sg_mark(etr_buf, offset + size, ETR_SG_ET_LAST);
		}
		window->hwaddr = tmc_pages_address(&etr_buf->table->table_pages,
						   etr_sg_entry_at(etr_buf, offset));
	} else if (etr_buf->mode == ETR_MODE_FLAT && etr_buf->table) {
		window->hwaddr = tmc_pages_address(&etr_buf->table->data_pages, offset);
	} else {
		window->hwaddr = etr_buf->hwaddr + offset;
	}

	window->offset = offset;
	window->size = size;
	window->placed = true;
	window->seen = offset;
}

/* How far into its window the ETR has got, on this lap */
static unsigned long tmc_etr_window_level(struct etr_buf *etr_buf, u64 rwp)
{
	struct etr_window *window = &etr_buf->window;
	unsigned long at = window->seen, tried;
	u64 within;

	if (etr_buf->mode != ETR_MODE_ETR_SG)
		return min_t(u64, rwp - window->hwaddr, window->size);

	/* Go on from the page that it was last seen in. */
	for (tried = 0; tried < window->size; tried += ETR_SG_PAGE_SIZE) {
		within = rwp - tmc_pages_address(&etr_buf->table->data_pages, at);
		if (within < ETR_SG_PAGE_SIZE) {
			window->seen = at;
			return at - window->offset + within;
		}

		at += ETR_SG_PAGE_SIZE;
		if (at == window->offset + window->size)
			at = window->offset;
	}

	return 0;
}

/* For a buffer that is made of pages */
void tmc_etr_window_dma_sync(struct etr_buf *etr_buf, unsigned long offset,
			     unsigned long size, bool for_cpu)
{
	struct device *dev = etr_buf->table->dev->parent;
	unsigned long step;
	dma_addr_t address;

	for (; size; offset += step, size -= step) {
		address = tmc_pages_address(&etr_buf->table->data_pages, offset);
		step = min(size, PAGE_SIZE - offset_in_page(offset));
		if (for_cpu)
			dma_sync_single_for_cpu(dev, address, step, DMA_FROM_DEVICE);
		else
			dma_sync_single_for_device(dev, address, step, DMA_FROM_DEVICE);
	}
}

/*
 * Set the buffer's offset and len once the ETR has stopped. A window that has
 * wrapped holds two pieces, the newer first. The trace goes on from that one.
 */
void tmc_etr_window_sync(struct etr_buf *etr_buf, u64 rwp)
{
	unsigned long len = tmc_etr_window_level(etr_buf, rwp);
	unsigned long offset = etr_buf->window.offset;
	bool full = etr_buf->full;

	if (full && !len)
		len = etr_buf->window.size;

	if (etr_buf->table) {
		etr_buf->offset = offset;
		etr_buf->len = len;
		tmc_etr_window_dma_sync(etr_buf, offset, len, true);
		return;
	}

	etr_buf->full = false;
	etr_buf->ops->sync(etr_buf, etr_buf->hwaddr + offset, etr_buf->hwaddr + offset + len);
	etr_buf->full = full;
}

/* The caller holds perf_lock, which keeps the buffer and its window in place. */
size_t tmc_etr_level(struct coresight_device *csdev, size_t *room)
{
	struct tmc_drvdata *drvdata = dev_get_drvdata(csdev->dev.parent);

	*room = drvdata->perf_buf->window.size;

	/* One that has failed, or did not restart, has to be tried again. */
	if (!tmc_is_enabled(drvdata) ||
	    readl_relaxed(drvdata->base + TMC_STS) & (TMC_STS_FULL | TMC_STS_MEMERR))
		return *room;

	return tmc_etr_window_level(drvdata->perf_buf, tmc_read_rwp(drvdata));
}
