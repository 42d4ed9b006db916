/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CORESIGHT_TMC_WINDOW_H
#define _CORESIGHT_TMC_WINDOW_H

#include <linux/types.h>

struct coresight_device;
struct etr_buf;

void tmc_etr_window_set(struct etr_buf *etr_buf, unsigned long offset, unsigned long size);
void tmc_etr_window_dma_sync(struct etr_buf *etr_buf, unsigned long offset,
			     unsigned long size, bool for_cpu);
void tmc_etr_window_sync(struct etr_buf *etr_buf, u64 rwp);
size_t tmc_etr_level(struct coresight_device *csdev, size_t *room);

#endif
