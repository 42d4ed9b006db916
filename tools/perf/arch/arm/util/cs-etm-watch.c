// SPDX-License-Identifier: GPL-2.0
/*
 * What perf record learns from the records as they go by: how much trace there
 * was, and what was lost.
 */

#include <linux/kernel.h>
#include <string.h>

#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/record.h"
#include "cs-etm-explain.h"
#include "cs-etm-watch.h"

/*
 * Consume @bytes of a stream up to the end of the next record, and return that
 * record, which lasts until the next call. Returns NULL when the bytes run out.
 * Records that are too long to be of interest are passed over.
 */
union perf_event *cs_etm_watch__next(struct cs_etm_watch *watch, const void **bytes,
				     size_t *size)
{
	void *record = watch->record;
	struct perf_event_header *header = record;
	size_t end, step;

	while (*size) {
		end = watch->seen < sizeof(*header) ? sizeof(*header) : header->size;
		step = min(*size, end - watch->seen);
		if (end <= sizeof(watch->record))
			memcpy(record + watch->seen, *bytes, step);
		watch->seen += step;
		*bytes += step;
		*size -= step;

		if (watch->seen < sizeof(*header) || watch->seen < header->size)
			continue;

		watch->seen = 0;
		if (header->size <= sizeof(watch->record))
			return record;
	}

	return NULL;
}

/*
 * The CPU of one of the event's records, or -1. The event always has
 * PERF_SAMPLE_CPU, and only the identifier can come after that in a sample ID.
 */
int cs_etm_watch__cpu(const struct cs_etm_plan *plan, const union perf_event *event)
{
	const struct perf_event_attr *attr = &plan->evsel->core.attr;
	size_t tail = (attr->sample_type & PERF_SAMPLE_IDENTIFIER ? 2 : 1) * sizeof(u64);
	int cpu = -1;

	if (attr->sample_id_all && event->header.size >= sizeof(event->header) + tail)
		memcpy(&cpu, (const void *)event + event->header.size - tail, sizeof(cpu));

	return cpu;
}

/* What an AUX record says was lost. A kernel that shows its choice gives reasons too. */
enum cs_etm_loss cs_etm_watch__loss(const struct cs_etm_plan *plan,
				    const union perf_event *event)
{
	return cs_etm_loss__of_aux(event->aux.flags, plan->generation.s[0]);
}

void cs_etm_watch__count(struct cs_etm_watch *watch, const struct cs_etm_plan *plan,
			 const union perf_event *event)
{
	enum cs_etm_loss loss;

	switch (event->header.type) {
	case PERF_RECORD_AUX:
		cs_etm_share__add(&watch->share, event->aux.aux_size, event->aux.flags);
		loss = cs_etm_watch__loss(plan, event);
		if (loss)
			cs_etm_losses__add(&watch->losses, loss, cs_etm_watch__cpu(plan, event));
		break;
	case PERF_RECORD_AUXTRACE:
		watch->saved += event->auxtrace.size;
		break;
	case PERF_RECORD_LOST:
		cs_etm_losses__add(&watch->losses, CS_ETM_LOSS_RECORDS, -1);
		break;
	default:
		break;
	}
}

void cs_etm_watch__report(struct cs_etm_watch *watch, const struct cs_etm_plan *plan)
{
	bool lost = cs_etm_losses__report(&watch->losses);

	cs_etm_share__report(&watch->share, &watch->losses);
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
