/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping what a pipe brings, until it can be read as a file would be
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_SPOOL_H__
#define INCLUDE__UTIL_PERF_CS_ETM_SPOOL_H__

#include <stdbool.h>
#include <stdio.h>

struct perf_session;
union perf_event;

struct cs_etm_spool {
	FILE *file;
};

bool cs_etm_spool__is_needed(struct perf_session *session);
int cs_etm_spool__add(struct cs_etm_spool *spool, struct perf_session *session,
		      union perf_event *event);
int cs_etm_spool__replay(struct cs_etm_spool *spool, struct perf_session *session,
			 int (*read_ahead)(struct perf_session *session));
void cs_etm_spool__forget(struct perf_session *session, const union perf_event *event);
int cs_etm_spool__fd(struct cs_etm_spool *spool, struct perf_session *session);
void cs_etm_spool__exit(struct cs_etm_spool *spool);

#endif
