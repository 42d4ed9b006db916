// SPDX-License-Identifier: GPL-2.0
/* A dlfilter for perf script: write each sample's address to decoded/TID. */
#include <perf/perf_dlfilter.h>
#include <stdio.h>

#define MAX_TID	32768

int filter_event_early(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	static FILE *files[MAX_TID];
	int tid = sample->tid < 0 ? 0 : sample->tid % MAX_TID;
	char name[32];

	if (!files[tid]) {
		snprintf(name, sizeof(name), "decoded/%d", tid);
		files[tid] = fopen(name, "w");
	}

	return files[tid] && fwrite(&sample->ip, sizeof(sample->ip), 1, files[tid]) ? 1 : -1;
}

int stop(void *data, void *ctx)
{
	return fflush(NULL);
}
