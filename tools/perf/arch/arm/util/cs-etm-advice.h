/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What would have kept more of the trace
 */

#ifndef INCLUDE__PERF_CS_ETM_ADVICE_H__
#define INCLUDE__PERF_CS_ETM_ADVICE_H__

#include "../../../util/cs-etm-loss.h"
#include "cs-etm-plan.h"

void cs_etm_advice__give(const struct cs_etm_plan *plan, const struct cs_etm_losses *losses);

#endif
