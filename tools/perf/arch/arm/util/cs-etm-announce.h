/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which sinks the kernel chose, in words
 */

#ifndef INCLUDE__PERF_CS_ETM_ANNOUNCE_H__
#define INCLUDE__PERF_CS_ETM_ANNOUNCE_H__

#include <stdbool.h>

#include "../../../util/cs-etm-sinks.h"
#include "cs-etm-plan.h"

bool cs_etm_announce__verify(struct cs_etm_sinks *sinks, const struct cs_etm_plan *plan,
			     int err);
void cs_etm_announce__sinks(const struct cs_etm_sinks *sinks);

#endif
