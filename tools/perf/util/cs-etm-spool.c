// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping what a pipe brings, until it can be read as a file would be
 *
 * The decoders are set up from the AUX and HW_ID records of the whole recording,
 * which in a file are found by reading ahead. From a pipe, those records and the
 * trace are kept in memory, and the same is done when the stream ends.
 */

#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace.h"
#include "cs-etm-spool.h"
#include "data.h"
#include "debug.h"
#include "event.h"
#include "session.h"

/* Nothing can read ahead in compressed records either. */
bool cs_etm_spool__is_needed(struct perf_session *session)
{
	return perf_data__is_pipe(session->data) ||
	       perf_header__has_feat(&session->header, HEADER_COMPRESSED);
}

static void *extend(struct cs_etm_spool *spool, u64 size)
{
	void *data;

	if (size > SIZE_MAX / 2 - spool->size)
		return NULL;

	if (spool->size + size > spool->room) {
		data = realloc(spool->data, (spool->size + size) * 2);
		if (!data)
			return NULL;
		spool->data = data;
		spool->room = (spool->size + size) * 2;
	}

	spool->size += size;
	return spool->data + spool->size - size;
}

/* Keep a record if it is needed later. An AUXTRACE's trace is read from the pipe. */
int cs_etm_spool__add(struct cs_etm_spool *spool, struct perf_session *session,
		      union perf_event *event)
{
	size_t offset = spool->size;
	u32 type = event->header.type;
	void *copy;

	if (type != PERF_RECORD_AUX && type != PERF_RECORD_AUX_OUTPUT_HW_ID &&
	    type != PERF_RECORD_AUXTRACE)
		return 0;

	/* A file's own index gives places in the file. */
	if (!offset)
		auxtrace_index__free(&session->auxtrace_index);

	copy = extend(spool, event->header.size);
	if (!copy)
		return -ENOMEM;
	memcpy(copy, event, event->header.size);

	if (type != PERF_RECORD_AUXTRACE)
		return 0;

	copy = extend(spool, event->auxtrace.size);
	if (!copy)
		return -ENOMEM;
	if (perf_data__read(session->data, copy, event->auxtrace.size) !=
	    (ssize_t)event->auxtrace.size)
		return -EIO;

	return auxtrace_index__auxtrace_event(&session->auxtrace_index, event, offset);
}

/*
 * Call @read_ahead with the session looking like a mapped file that holds the
 * spool. What it queues points into the spool, which must then not grow.
 */
int cs_etm_spool__replay(struct cs_etm_spool *spool, struct perf_session *session,
			 int (*read_ahead)(struct perf_session *session))
{
	u64 offset = session->header.data_offset, size = session->header.data_size;
	int err;

	if (!spool->size)
		return 0;

	if (session->header.needs_swap) {
		pr_err("cs_etm: cannot decode a pipe from a machine of the other byte order.\n");
		return -EINVAL;
	}

	session->one_mmap = true;
	session->one_mmap_addr = spool->data;
	session->one_mmap_offset = 0;
	session->one_mmap_size = spool->size;
	session->header.data_offset = 0;
	session->header.data_size = spool->size;

	err = read_ahead(session);

	session->one_mmap = false;
	session->header.data_offset = offset;
	session->header.data_size = size;

	return err;
}
