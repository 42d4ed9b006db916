// SPDX-License-Identifier: GPL-2.0
/* Cut back a file that has filled its disk, so that it can be finished. */

#include <errno.h>
#include <linux/kernel.h>
#include <linux/math.h>
#include <linux/sizes.h>
#include <unistd.h>

#include "auxtrace.h"
#include "data.h"
#include "event.h"
#include "salvage.h"
#include "session.h"

/* The features are written last. They take tens of KiB, and an index that grows. */
static off_t room_for_features(off_t size)
{
	return SZ_256K + size / 256;
}

bool salvage__is_full(int err)
{
	return err == ENOSPC || err == EDQUOT || err == EFBIG;
}

/* A feature that does not fit is dropped in silence, but leaves no room for a byte. */
bool perf_session__has_filled_disk(struct perf_session *session)
{
	int fd = perf_data__fd(session->data);
	off_t end;

	if (perf_data__is_pipe(session->data))
		return false;

	end = lseek(fd, 0, SEEK_END);
	return (pwrite(fd, "", 1, end) < 0 || ftruncate(fd, end)) && salvage__is_full(errno);
}

/* With any trace that follows it. Returns 0 if there is no header. */
static off_t read_record(int fd, off_t at, union perf_event *event)
{
	if (pread(fd, event, sizeof(event->auxtrace), at) < (ssize_t)sizeof(event->header))
		return 0;
	if (event->header.type == PERF_RECORD_AUXTRACE)
		return event->header.size + event->auxtrace.size;

	return event->header.size;
}

/* AUX records come before their trace. Those from @at to @end have it only up to @head. */
static int trim_aux_records(int fd, off_t at, off_t end, u64 head)
{
	union perf_event event;
	struct perf_record_aux *aux = &event.aux;
	off_t size;

	for (; at < end && (size = read_record(fd, at, &event)); at += size) {
		if (event.header.type != PERF_RECORD_AUX || (aux->flags & PERF_AUX_FLAG_OVERWRITE))
			continue;
		if (aux->aux_offset + aux->aux_size <= head)
			continue;

		aux->aux_size = head > aux->aux_offset ? head - aux->aux_offset : 0;
		if (pwrite(fd, aux, sizeof(*aux), at) < 0)
			return -1;
	}

	return 0;
}

/* Leave the file at the end of a record. Returns the size of its data, or -1. */
off_t perf_session__salvage(struct perf_session *session)
{
	int fd = perf_data__fd(session->data);
	off_t start = session->header.data_offset, traced = start, at, size;
	off_t end = lseek(fd, 0, SEEK_END);
	union perf_event event;
	struct perf_record_auxtrace *trace = &event.auxtrace;
	u64 head = 0;

	end -= room_for_features(end);
	if (session->header.data_size)
		end = min(end, start + (off_t)session->header.data_size);

	auxtrace_index__free(&session->auxtrace_index);
	for (at = start; (size = read_record(fd, at, &event)) && at + event.header.size <= end;
	     at += size) {
		if (event.header.type != PERF_RECORD_AUXTRACE)
			continue;
		if (auxtrace_index__auxtrace_event(&session->auxtrace_index, &event, at))
			return -1;
		if (at + size <= end) {
			traced = at + size;
			continue;
		}

		/* It can be megabytes, so keep what fits, in whole frames. */
		trace->size = round_down(end - at - event.header.size, 16);
		if (pwrite(fd, trace, sizeof(*trace), at) < 0)
			return -1;

		head = trace->offset + trace->size;
		at += event.header.size + trace->size;
		break;
	}

	if (at == start || trim_aux_records(fd, traced, at, head) || ftruncate(fd, at) ||
	    lseek(fd, at, SEEK_SET) < 0)
		return -1;

	return at - start;
}
