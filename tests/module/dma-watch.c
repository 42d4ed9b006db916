// SPDX-License-Identifier: GPL-2.0
/*
 * Tell the emulated ETRs which pages are mapped for trace
 *
 * This follows the DMA API's tracepoints, and knows nothing of how the drivers
 * lay their buffers out. Load it before any buffer exists, and set each ETR's
 * "mapped-pages" to the value of the "table" parameter.
 */

#include <linux/cleanup.h>
#include <linux/device.h>
#include <linux/dma-direction.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

/* Enough for 3 GiB of RAM, which starts at 1 GiB */
#define NR_PAGES	0x100000

/* As qemu/hw/coresight/tmc-etr.c has it */
static struct {
	u32 nr_pages;
	u32 strayed;
	u8 mappings[NR_PAGES];
} *watch;

static DEFINE_RAW_SPINLOCK(lock);
static unsigned long table;
module_param(table, ulong, 0444);

static int strayed_get(char *buf, const struct kernel_param *param)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(watch->strayed));
}

static const struct kernel_param_ops strayed_ops = { .get = strayed_get };
module_param_cb(strayed, &strayed_ops, NULL, 0444);

static void count(struct device *dev, dma_addr_t start, size_t size,
		  enum dma_data_direction dir, int change)
{
	if (dir != DMA_FROM_DEVICE || !strstarts(dev_driver_string(dev), "coresight"))
		return;

	guard(raw_spinlock_irqsave)(&lock);
	for (u64 pfn = PFN_DOWN(start); start && pfn < PFN_UP(start + size); pfn++) {
		if (pfn < NR_PAGES)
			watch->mappings[pfn] += change;
	}
}

static void map(void *data, struct device *dev, phys_addr_t phys, dma_addr_t start,
		size_t size, enum dma_data_direction dir, unsigned long attrs)
{
	count(dev, start, size, dir, 1);
}

static void unmap(void *data, struct device *dev, dma_addr_t start, size_t size,
		  enum dma_data_direction dir, unsigned long attrs)
{
	count(dev, start, size, dir, -1);
}

static void alloc(void *data, struct device *dev, void *virt, dma_addr_t start,
		  size_t size, enum dma_data_direction dir, gfp_t gfp, unsigned long attrs)
{
	count(dev, start, size, dir, 1);
}

static void release(void *data, struct device *dev, void *virt, dma_addr_t start,
		    size_t size, enum dma_data_direction dir, unsigned long attrs)
{
	count(dev, start, size, dir, -1);
}

/* A kernel has either the first two or the next two. */
static const struct {
	const char *name;
	void *probe;
} probes[] = {
	{ "dma_map_phys", map }, { "dma_unmap_phys", unmap },
	{ "dma_map_page", map }, { "dma_unmap_page", unmap },
	{ "dma_alloc_pages", alloc }, { "dma_free_pages", release },
};

static void attach(struct tracepoint *point, void *data)
{
	int *attached = data;

	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!strcmp(point->name, probes[i].name))
			*attached += !tracepoint_probe_register(point, probes[i].probe, NULL);
	}
}

/* There is no way out, as the models keep the table's address. */
static int __init dma_watch_init(void)
{
	int attached = 0;

	watch = alloc_pages_exact(sizeof(*watch), GFP_KERNEL | __GFP_ZERO);
	if (!watch)
		return -ENOMEM;

	watch->nr_pages = NR_PAGES;
	table = PHYS_PFN(virt_to_phys(watch));
	for_each_kernel_tracepoint(attach, &attached);
	WARN(attached != 4, "found %d of the DMA API's tracepoints\n", attached);

	return 0;
}
module_init(dma_watch_init);

MODULE_DESCRIPTION("Tell the emulated ETRs which pages are mapped for trace");
MODULE_LICENSE("GPL");
