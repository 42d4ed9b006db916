/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A plan's sinks, in the form that the file's header has them
 */

#ifndef INCLUDE__PERF_CS_ETM_DESCRIBE_H__
#define INCLUDE__PERF_CS_ETM_DESCRIBE_H__

#include <stddef.h>

#include "../../../util/cs-etm-sinks.h"
#include "cs-etm-plan.h"

int cs_etm_describe__sinks(struct cs_etm_sinks *sinks, const struct cs_etm_plan *plan);
int cs_etm_describe__fit(struct cs_etm_sinks *sinks, size_t used, size_t *words);

#endif
