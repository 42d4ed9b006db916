/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CORESIGHT_TMC_WINDOW_H
#define _CORESIGHT_TMC_WINDOW_H

#include <linux/types.h>

struct coresight_device;
struct etr_buf;
struct perf_output_handle;
struct tmc_drvdata;

void tmc_etr_window_set(struct etr_buf *etr_buf, unsigned long offset, unsigned long size);
void tmc_etr_window_swap(struct etr_buf *etr_buf);
int tmc_etr_window_join(struct etr_buf *etr_buf, bool drain, bool first);
void tmc_etr_window_dma_sync(struct etr_buf *etr_buf, unsigned long offset,
			     unsigned long size, bool for_cpu);
unsigned long tmc_etr_window_level(struct etr_buf *etr_buf, u64 rwp);
void tmc_etr_window_sync(struct etr_buf *etr_buf, u64 rwp);
size_t tmc_etr_level(struct coresight_device *csdev, size_t *room);

struct etr_buf *tmc_etr_zerocopy_map(struct tmc_drvdata *drvdata, int node, void **pages,
				     int nr_pages);
int tmc_etr_zerocopy_begin(struct etr_buf *etr_buf, struct perf_output_handle *handle,
			   bool snapshot);
unsigned long tmc_etr_zerocopy_end(struct etr_buf *etr_buf,
				   struct perf_output_handle *handle, bool snapshot);

#endif
