/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The terms that keep the whole trace
 */

#ifndef INCLUDE__PERF_CS_ETM_KEEP_H__
#define INCLUDE__PERF_CS_ETM_KEEP_H__

#include <stdbool.h>

#include "cs-etm-plan.h"

int cs_etm_keep__choose(struct cs_etm_plan *plan);
bool cs_etm_keep__could_drain(const struct cs_etm_plan *plan);
bool cs_etm_keep__could_hold(const struct cs_etm_plan *plan);
void cs_etm_keep__report(const struct cs_etm_plan *plan);

#endif
