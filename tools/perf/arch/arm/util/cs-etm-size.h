/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sizes for the ring buffers that this user can have
 */

#ifndef INCLUDE__PERF_CS_ETM_SIZE_H__
#define INCLUDE__PERF_CS_ETM_SIZE_H__

#include <linux/types.h>

#include "cs-etm-plan.h"

struct record_opts;

void cs_etm_size__choose(const struct cs_etm_plan *plan, struct record_opts *opts);
u64 cs_etm_size__larger(const struct cs_etm_plan *plan);

#endif
