// SPDX-License-Identifier: GPL-2.0
/*
 * What perf record learns from the records as they go by: how much trace there
 * was, what was lost, and the trace IDs, which the kernel sends only once.
 */

#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <perf/evsel.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/record.h"
#include "../../../util/sample.h"
#include "cs-etm-watch.h"

static int cpu_of(const struct cs_etm_plan *plan, union perf_event *event)
{
	struct perf_sample sample;
	int cpu;

	perf_sample__init(&sample, /*all=*/false);
	cpu = evsel__parse_sample(plan->evsel, event, &sample) ? -1 : (int)sample.cpu;
	perf_sample__exit(&sample);

	return cpu;
}

/* After a fault or a refusal, a restart would only fail again. */
static bool drain_stops(const struct cs_etm_plan *plan, u64 flags, enum cs_etm_loss loss)
{
	return flags & PERF_AUX_FLAG_TRUNCATED &&
	       (loss == CS_ETM_LOSS_AUX_FULL || loss == CS_ETM_LOSS_SINK_FULL) &&
	       cs_etm_plan__term(plan, "drain");
}

static void note(struct cs_etm_watch *watch, const struct cs_etm_plan *plan,
		 union perf_event *event)
{
	enum cs_etm_loss loss;
	int cpu;

	switch (event->header.type) {
	case PERF_RECORD_AUX:
		loss = cs_etm_loss__of_aux(event->aux.flags, plan->generation.s[0]);
		if (loss)
			cs_etm_losses__add(&watch->losses, loss, cpu_of(plan, event));
		if (drain_stops(plan, event->aux.flags, loss)) {
			watch->stopping = true;
			watch->stopping_cpu.cpu = cpu_of(plan, event);
		}
		break;
	case PERF_RECORD_AUXTRACE:
		watch->saved += event->auxtrace.size;
		break;
	case PERF_RECORD_LOST:
		cs_etm_losses__add(&watch->losses, CS_ETM_LOSS_RECORDS, -1);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		cpu = cpu_of(plan, event);
		if (cpu >= 0 && cpu < MAX_NR_CPUS) {
			free(watch->hw_ids[cpu]);
			watch->hw_ids[cpu] = memdup(event, event->header.size);
		}
		break;
	default:
		break;
	}
}

/* Take the next bytes of a stream of records. */
void cs_etm_watch__feed(struct cs_etm_watch *watch, const struct cs_etm_plan *plan,
			const void *bytes, size_t size)
{
	void *record = watch->record;
	struct perf_event_header *header = record;
	size_t end, step;

	for (; size; bytes += step, size -= step) {
		end = watch->seen < sizeof(*header) ? sizeof(*header) : header->size;
		step = min(size, end - watch->seen);
		if (end <= sizeof(watch->record))
			memcpy(record + watch->seen, bytes, step);
		watch->seen += step;

		if (watch->seen < sizeof(*header) || watch->seen < header->size)
			continue;

		if (header->size <= sizeof(watch->record))
			note(watch, plan, record);
		watch->seen = 0;
	}
}

/*
 * The kernel disables an event a little after it has written a TRUNCATED
 * record. Enabling it in between does nothing, and there may be no later read
 * to try again. So see the disabling through, before ring buffer @idx's event
 * is enabled.
 */
void cs_etm_watch__settle(struct cs_etm_watch *watch, const struct cs_etm_plan *plan,
			  int idx)
{
	struct perf_evsel *evsel;

	if (!watch->stopping)
		return;

	watch->stopping = false;
	evsel = &plan->evsel->core;
	if (plan->per_thread)
		ioctl(*(int *)xyarray__entry(evsel->fd, 0, idx), PERF_EVENT_IOC_DISABLE, 0);
	else
		perf_evsel__disable_cpu(evsel, perf_cpu_map__idx(evsel->cpus, watch->stopping_cpu));
}

/* Without them, each file after the first would be decoded by guesswork. */
union perf_event *cs_etm_watch__next_id(struct cs_etm_watch *watch, int *cpu)
{
	union perf_event *event = NULL;

	while (!event && *cpu < MAX_NR_CPUS)
		event = watch->hw_ids[(*cpu)++];

	return event;
}

void cs_etm_watch__report(struct cs_etm_watch *watch, const struct cs_etm_plan *plan)
{
	bool lost = cs_etm_losses__report(&watch->losses);

	if (watch->saved)
		return;

	if (plan->opts->auxtrace_snapshot_mode && !lost)
		pr_warning("cs_etm: nothing was captured: no snapshot with trace in it was taken. Send perf SIGUSR2, or use -Se.\n");
	else if (lost)
		pr_warning("cs_etm: nothing was captured.\n");
	else
		pr_warning("cs_etm: nothing was captured: no code that the event traces ran on %s.\n",
			   cs_etm_cpus__text(&plan->traced).s);
}

void cs_etm_watch__exit(struct cs_etm_watch *watch)
{
	for (int cpu = 0; cpu < MAX_NR_CPUS; cpu++)
		zfree(&watch->hw_ids[cpu]);
}
