/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SALVAGE_H
#define __PERF_SALVAGE_H

#include <stdbool.h>
#include <sys/types.h>

struct perf_session;

bool salvage__is_full(int err);
bool perf_session__has_filled_disk(struct perf_session *session);
off_t perf_session__salvage(struct perf_session *session);

#endif
