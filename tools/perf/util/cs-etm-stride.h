/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stepping over the ranges that no sample needs
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_STRIDE_H__
#define INCLUDE__UTIL_PERF_CS_ETM_STRIDE_H__

#include "cs-etm.h"

/**
 * struct cs_etm_stride - how far it is to the next sample
 * @instructions: It has not come within this many.
 * @time:	Nor within this time.
 * @branches:	It needs this many of the taken branches before it.
 */
struct cs_etm_stride {
	u64 instructions, time;
	u32 branches;
};

u32 cs_etm_stride__measure(struct cs_etm_packet_queue *queue, struct cs_etm_stride stride,
			   u32 *needed);

#endif
