// SPDX-License-Identifier: GPL-2.0
/*
 * A dlfilter for perf script: write each instruction's address to decoded/TID,
 * and a 0 for each branch sample that ends a piece of trace.
 */
#include <perf/perf_dlfilter.h>
#include <stdio.h>

#define MAX_TID	32768

int filter_event_early(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	int tid = sample->tid < 0 ? 0 : sample->tid % MAX_TID;
	int branch = sample->event[0] == 'b';
	__u64 address = branch ? 0 : sample->ip;
	static FILE *files[MAX_TID];
	char name[32];

	if (branch && !(sample->flags & PERF_DLFILTER_FLAG_TRACE_END))
		return 1;

	if (!files[tid]) {
		snprintf(name, sizeof(name), "decoded/%d", tid);
		files[tid] = fopen(name, "w");
	}

	return files[tid] && fwrite(&address, sizeof(address), 1, files[tid]) ? 1 : -1;
}

int stop(void *data, void *ctx)
{
	return fflush(NULL);
}
