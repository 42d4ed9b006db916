/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The letters of --itrace that the decoder cannot follow
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_ITRACE_H__
#define INCLUDE__UTIL_PERF_CS_ETM_ITRACE_H__

struct itrace_synth_opts;

int cs_etm_itrace__check(const struct itrace_synth_opts *opts);

#endif
