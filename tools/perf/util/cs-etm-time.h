/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Giving each decoded packet its time
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_TIME_H__
#define INCLUDE__UTIL_PERF_CS_ETM_TIME_H__

#include "cs-etm.h"

void cs_etm_time__begin(struct cs_etm_packet_queue *queue, u64 floor);
void cs_etm_time__raise(struct cs_etm_packet_queue *queue, u64 floor);
void cs_etm_time__stamp(struct cs_etm_packet_queue *queue, u64 time);
void cs_etm_time__gap(struct cs_etm_packet_queue *queue);
void cs_etm_time__settle(struct cs_etm_packet_queue *queue);
u32 cs_etm_time__wait(struct cs_etm_packet_queue *queue, u32 nr);
bool cs_etm_time__next(const struct cs_etm_packet_queue *queue, u64 *time);
u64 cs_etm_time__in_run(const struct cs_etm_run *run, u64 count);
u64 cs_etm_time__at(const struct cs_etm_packet *packet, u64 address);

/* Samples are taken each @length of the time that is traced. */
struct cs_etm_period {
	u64 length, passed;
};

u32 cs_etm_period__next(struct cs_etm_period *period, const struct cs_etm_packet *packet, u32 done);

#endif
