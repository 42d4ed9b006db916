/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why a recording cannot trace a CPU, in words
 */

#ifndef INCLUDE__PERF_CS_ETM_EXPLAIN_H__
#define INCLUDE__PERF_CS_ETM_EXPLAIN_H__

#include "cs-etm-plan.h"

struct cs_etm_text cs_etm_cpus__text(const struct cs_etm_cpus *cpus);
void cs_etm_explain__plan(const struct cs_etm_plan *plan);
void cs_etm_explain__unknown_sink(const char *sink);

#endif
