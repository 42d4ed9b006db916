// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping what a pipe brings, until it can be read as a file would be
 *
 * The decoders are set up from the AUX and HW_ID records of the whole recording,
 * which in a file are found by reading ahead. From a pipe, those records and the
 * trace are kept in a temporary file, and the same is done when the stream ends.
 */

#include <errno.h>
#include <fcntl.h>
#include <internal/lib.h>
#include <limits.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "auxtrace.h"
#include "cs-etm-spool.h"
#include "data.h"
#include "debug.h"
#include "event.h"
#include "session.h"

#define FORGET_SIZE	(32 << 20)

/* Nothing can read ahead in compressed records either. */
bool cs_etm_spool__is_needed(struct perf_session *session)
{
	return perf_data__is_pipe(session->data) ||
	       perf_header__has_feat(&session->header, HEADER_COMPRESSED);
}

static const char *folder(void)
{
	const char *name = getenv("TMPDIR");

	return name && *name ? name : "/tmp";
}

static int fail(void)
{
	int err = errno;

	pr_err("cs_etm: cannot keep the trace in %s: %m. TMPDIR can name another folder.\n",
	       folder());
	return -err;
}

static int create(struct cs_etm_spool *spool)
{
	char path[PATH_MAX];
	int fd, err = 0;

	scnprintf(path, sizeof(path), "%s/perf-cs-etm-XXXXXX", folder());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return fail();

	unlink(path);
	spool->file = fdopen(fd, "w+");
	if (!spool->file) {
		err = fail();
		close(fd);
	}

	return err;
}

static int copy_trace(struct cs_etm_spool *spool, struct perf_data *from, u64 left)
{
	char bytes[1 << 16];
	size_t size;

	for (; left; left -= size) {
		size = min_t(u64, left, sizeof(bytes));
		if (perf_data__read(from, bytes, size) != (ssize_t)size) {
			pr_err("cs_etm: the recording is cut short, in the middle of its trace.\n");
			return -EIO;
		}
		if (!fwrite(bytes, size, 1, spool->file))
			return fail();
	}

	return 0;
}

/* Keep a record if it is needed later. An AUXTRACE's trace is read from the pipe. */
int cs_etm_spool__add(struct cs_etm_spool *spool, struct perf_session *session,
		      union perf_event *event)
{
	u32 type = event->header.type;
	off_t offset;
	int err;

	if (type != PERF_RECORD_AUX && type != PERF_RECORD_AUX_OUTPUT_HW_ID &&
	    type != PERF_RECORD_AUXTRACE)
		return 0;

	if (!spool->file) {
		/* A file's own index gives places in the file. */
		auxtrace_index__free(&session->auxtrace_index);
		err = create(spool);
		if (err)
			return err;
	}

	offset = ftello(spool->file);
	if (!fwrite(event, event->header.size, 1, spool->file))
		return fail();
	if (type != PERF_RECORD_AUXTRACE)
		return 0;

	return copy_trace(spool, session->data, event->auxtrace.size) ?:
	       auxtrace_index__auxtrace_event(&session->auxtrace_index, event, offset);
}

/*
 * Call @read_ahead with the session looking like a mapped file that holds the
 * spool. What it queues must afterwards be read from cs_etm_spool__fd().
 */
int cs_etm_spool__replay(struct cs_etm_spool *spool, struct perf_session *session,
			 int (*read_ahead)(struct perf_session *session))
{
	u64 offset = session->header.data_offset, size = session->header.data_size;
	off_t length;
	void *mapped;
	int err;

	if (!spool->file)
		return 0;

	if (session->header.needs_swap) {
		pr_err("cs_etm: cannot decode a pipe from a machine of the other byte order.\n");
		return -EINVAL;
	}

	if (fflush(spool->file))
		return fail();

	length = ftello(spool->file);
	mapped = mmap(NULL, length, PROT_READ, MAP_SHARED, fileno(spool->file), 0);
	if (mapped == MAP_FAILED)
		return fail();

	session->one_mmap = true;
	session->one_mmap_addr = mapped;
	session->one_mmap_offset = 0;
	session->one_mmap_size = length;
	session->header.data_offset = 0;
	session->header.data_size = length;

	err = read_ahead(session);

	session->one_mmap = false;
	session->header.data_offset = offset;
	session->header.data_size = size;
	munmap(mapped, length);

	return err;
}

/*
 * Let go of the mapped file's pages before @event. The kernel maps some trace with
 * each record that is read, which adds up to a good part of the file.
 */
void cs_etm_spool__forget(struct perf_session *session, const union perf_event *event)
{
	size_t end = (const void *)event - session->one_mmap_addr;
	size_t start = end > FORGET_SIZE ? round_down(end - FORGET_SIZE, page_size) : 0;

	/* Records that are swapped are in a private copy. */
	if (session->one_mmap && end < session->one_mmap_size && !session->header.needs_swap)
		madvise(session->one_mmap_addr + start, round_down(end, page_size) - start,
			MADV_DONTNEED);
}

/* The file that has the trace */
int cs_etm_spool__fd(struct cs_etm_spool *spool, struct perf_session *session)
{
	return spool->file ? fileno(spool->file) : perf_data__fd(session->data);
}

void cs_etm_spool__exit(struct cs_etm_spool *spool)
{
	if (spool->file)
		fclose(spool->file);
}
