// SPDX-License-Identifier: GPL-2.0
/*
 * Size the AUX area, and the ring buffer beside it, for the sinks and for what
 * this user may lock
 */

#include <api/fs/fs.h>
#include <internal/lib.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <perf/threadmap.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../../../util/cs-etm-sinks.h"
#include "../../../util/event.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/record.h"
#include "cs-etm-size.h"

/* A held task has filled the AUX area before it fills a ring this much smaller. */
#define AUX_PER_DATA	4

/* Root in a user namespace has a limit too, so ask the kernel. This takes no memory. */
static bool may_lock(u64 size)
{
	void *map = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	return map != MAP_FAILED && !munmap(map, size);
}

/*
 * The kernel has an allowance for each user, and RLIMIT_MEMLOCK for each process
 * beyond that. Other recordings share the first, so it is left to them, unless the
 * user @asks for the size.
 */
static bool may_map(u64 size, bool asks)
{
	int kb = 0;

	if (asks)
		sysctl__read_int("kernel/perf_event_mlock_kb", &kb);

	return size <= (u64)kb * SZ_1K * sysconf(_SC_NPROCESSORS_ONLN) || may_lock(size) ||
	       perf_event_paranoid() < 0;
}

static bool fits(const struct cs_etm_plan *plan, u64 aux, u64 data, bool asks)
{
	u64 count = plan->per_thread ? perf_thread_map__nr(plan->evsel->core.threads) :
				       (int)bitmap_weight(plan->wanted.bits, MAX_NR_CPUS);
	u64 total = count * (aux + data + page_size);

	/* An ETR takes as much again as an area. Leave half of the memory. */
	return total <= (u64)sysconf(_SC_PHYS_PAGES) * page_size / 4 && may_map(total, asks);
}

/* An on-chip buffer brings some KiB at a time. An older kernel gives no type. */
static u64 best_size(const struct cs_etm_plan *plan)
{
	int cpu;

	cs_etm_cpus__for_each(cpu, &plan->traced) {
		if (cs_etm_plan__sink_type(cs_etm_plan__sink(plan, cpu).s) != CS_ETM_SINK_BUFFER)
			return SZ_4M;
	}

	return SZ_1M;
}

/* The size of the other ring that goes with @aux, or 0 if there is no room for both */
static u64 data_size(const struct cs_etm_plan *plan, u64 aux)
{
	const struct record_opts *opts = plan->opts;
	u64 least = max_t(u64, aux / AUX_PER_DATA, min_t(u64, aux, SZ_256K));
	u64 size = max_t(u64, least, evlist__mmap_size(UINT_MAX) - page_size);

	if (opts->mmap_pages != UINT_MAX) {
		size = (u64)opts->mmap_pages * page_size;
		least = max_t(u64, size, cs_etm_plan__term(plan, "hold") ? aux / AUX_PER_DATA : 1);
	}

	while (size >= least && !fits(plan, aux, size, opts->auxtrace_mmap_pages))
		size /= 2;

	return size >= least ? size : 0;
}

/* Fill in the sizes that the user did not give. */
void cs_etm_size__choose(const struct cs_etm_plan *plan, struct record_opts *opts)
{
	u64 aux = (u64)opts->auxtrace_mmap_pages * page_size, data;

	if (opts->auxtrace_snapshot_mode || (aux && !cs_etm_plan__term(plan, "hold")))
		return;

	if (!aux) {
		aux = best_size(plan);
		while (aux > SZ_128K && !data_size(plan, aux))
			aux /= 2;
	}

	/* What does not fit is left for the kernel to judge. */
	data = data_size(plan, aux);
	opts->auxtrace_mmap_pages = aux / page_size;
	if (opts->mmap_pages == UINT_MAX && (data || aux == SZ_128K))
		opts->mmap_pages = (data ?: SZ_256K) / page_size;
}

/* An AUX size that is larger, and that "-m ,SIZE" would get, or 0 */
u64 cs_etm_size__larger(const struct cs_etm_plan *plan)
{
	u64 now = (u64)plan->opts->auxtrace_mmap_pages * page_size, aux;
	u64 usual = evlist__mmap_size(UINT_MAX);

	for (aux = max_t(u64, 4 * now, SZ_4M); aux > now; aux /= 2) {
		if (fits(plan, aux, max_t(u64, usual, aux / AUX_PER_DATA), true))
			return aux;
	}

	return 0;
}
