// SPDX-License-Identifier: GPL-2.0
/* A perf script filter that takes a millisecond over each sample */
#include <perf/perf_dlfilter.h>
#include <unistd.h>

int filter_event_early(void *data, const struct perf_dlfilter_sample *sample,
		       void *ctx)
{
	usleep(1000);
	return 0;
}
