// SPDX-License-Identifier: GPL-2.0
/*
 * Find out, before recording, which CPUs can trace and into which sinks
 *
 * The kernel decides, and perf only asks: it opens a trial event for each CPU to
 * get that CPU's own error, and reads the choice from sysfs. An older kernel
 * lets every trial pass and shows no choice, and the plan is then vaguer.
 */

#include <errno.h>
#include <internal/lib.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../perf-sys.h"
#include "../../../util/cpumap.h"
#include "../../../util/debug.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/pmu.h"
#include "../../../util/record.h"
#include "cs-etm-plan.h"

/* The least that the kernel gives an ETR */
#define ETR_MIN_SIZE	SZ_1M

/* A term that this kernel does not have is off. */
u64 cs_etm_plan__term(const struct cs_etm_plan *plan, const char *name)
{
	u64 value = 0;

	if (perf_pmu__has_format(plan->evsel->pmu, name))
		evsel__get_config_val(plan->evsel, name, &value);

	return value;
}

static bool has_etm(int cpu)
{
	return cs_etm_sysfs__source(cpu, "cpu").s[0];
}

/*
 * A thread may run on a CPU that comes online later. An older kernel shows
 * nonsense for such a CPU's registers, so it cannot be put in the header.
 */
static int find_wanted(struct cs_etm_plan *plan)
{
	struct perf_cpu_map *asked = evlist__core(plan->evsel->evlist)->user_requested_cpus;
	struct perf_cpu_map *online = perf_cpu_map__new_online_cpus();
	int present = min_t(int, cpu__max_present_cpu().cpu, MAX_NR_CPUS);
	struct perf_cpu cpu;
	bool wanted;

	if (!online)
		return -ENOMEM;

	plan->per_thread = perf_cpu_map__has_any_cpu(asked);
	for (cpu.cpu = 0; cpu.cpu < present; cpu.cpu++) {
		if (perf_cpu_map__has(online, cpu))
			wanted = plan->per_thread || perf_cpu_map__has(asked, cpu);
		else
			wanted = plan->per_thread && plan->generation.s[0] && has_etm(cpu.cpu);

		if (wanted)
			__set_bit(cpu.cpu, plan->wanted.bits);
	}

	perf_cpu_map__put(online);
	return 0;
}

/* Any other error is not CoreSight's, and is left for the real open to report. */
static int known_error(const struct cs_etm_plan *plan, int err)
{
	switch (err) {
	case EACCES:
		return cs_etm_plan__term(plan, "stall") || cs_etm_plan__term(plan, "nooverflow") ||
		       cs_etm_plan__term(plan, "cc_override") ? err : 0;
	case ENODEV:
	case ENXIO:
	case ENOLINK:
	case EBUSY:
	case ENOSPC:
	case ENOKEY:
	case EOPNOTSUPP:
	case EMEDIUMTYPE:
	case EAGAIN:
		return err;
	default:
		return 0;
	}
}

/* All are open at once, as each holds one of its sink's trace IDs. */
static void try_cpus(struct cs_etm_plan *plan)
{
	const struct perf_event_attr *real = &plan->evsel->core.attr;
	const struct target *target = &plan->opts->target;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = real->type,
		.config = real->config,
		.config1 = real->config1,
		.config2 = real->config2,
		.config3 = real->config3,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	/* The PMU takes either events for tasks or events for whole CPUs. */
	pid_t pid = !plan->per_thread && (target->system_wide || target->cpu_list) ? -1 : 0;
	int cpu, fds[MAX_NR_CPUS], count = 0;

	cs_etm_cpus__for_each(cpu, &plan->wanted) {
		if (!has_etm(cpu)) {
			plan->errors[cpu] = ENODEV;
			continue;
		}

		fds[count] = sys_perf_event_open(&attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (fds[count] < 0)
			plan->errors[cpu] = known_error(plan, errno);
		else
			count++;
	}

	while (count)
		close(fds[--count]);
}

/* A thread's event keeps a busy CPU, and tries it each time that it runs there. */
static bool is_traced(const struct cs_etm_plan *plan, int cpu)
{
	return !plan->errors[cpu] || (plan->per_thread && plan->errors[cpu] == EBUSY);
}

static struct cs_etm_text sink_of(const struct cs_etm_plan *plan, int cpu)
{
	return plan->named_id ? plan->named : cs_etm_sysfs__source(cpu, "default_sink");
}

static u8 type_of(const char *sink)
{
	return cs_etm_sinks__parse_type(cs_etm_sysfs__device(sink, "sink_type").s);
}

/* A thread's one buffer takes raw trace or frames, as its first CPU decides. */
static void find_traced(struct cs_etm_plan *plan)
{
	bool first = true, raw = false, own;
	int cpu;

	cs_etm_cpus__for_each(cpu, &plan->wanted) {
		if (!is_traced(plan, cpu))
			continue;

		own = type_of(sink_of(plan, cpu).s) == CS_ETM_SINK_PER_CPU;
		if (first)
			raw = own;
		first = false;

		if (plan->per_thread && own != raw)
			plan->errors[cpu] = EXDEV;
		else
			__set_bit(cpu, plan->traced.bits);
	}
}

/* The kernel would give the ETR to one event, and tell the rest that it is busy. */
static void find_shared(struct cs_etm_plan *plan)
{
	struct cs_etm_text sink;
	int cpu, other, users;

	cs_etm_cpus__for_each(cpu, &plan->traced) {
		sink = sink_of(plan, cpu);
		if (type_of(sink.s) != CS_ETM_SINK_SYSMEM)
			continue;

		users = plan->per_thread ? perf_thread_map__nr(plan->evsel->core.threads) : 0;
		cs_etm_cpus__for_each(other, &plan->traced)
			users += !plan->per_thread && !strcmp(sink.s, sink_of(plan, other).s);
		if (users > 1)
			plan->errors[cpu] = EUSERS;
	}
}

/* The user asked for these very CPUs, or for a term that must not be ignored. */
static bool is_hopeless(const struct cs_etm_plan *plan)
{
	bool some = false;
	int cpu, err;

	cs_etm_cpus__for_each(cpu, &plan->wanted) {
		err = plan->errors[cpu];
		if (err && (plan->opts->target.cpu_list || err == EOPNOTSUPP ||
			    err == EMEDIUMTYPE || err == EUSERS))
			return true;
		some |= !err;
	}

	return !some;
}

static void describe_sink(const struct cs_etm_plan *plan, struct cs_etm_sink *sink)
{
	u64 aux_size = (u64)plan->opts->auxtrace_mmap_pages * page_size;

	sink->type = type_of(sink->name);
	sink->mode = CS_ETM_MODE_CIRCULAR;

	switch (sink->type) {
	case CS_ETM_SINK_BUFFER:
		sink->size = strtoull(cs_etm_sysfs__device(sink->name, "sink_size").s, NULL, 10);
		break;
	case CS_ETM_SINK_SYSMEM:
		sink->size = max_t(u64, aux_size, ETR_MIN_SIZE);
		sink->flags = CS_ETM_SINK_SIZE_REQUESTED;
		break;
	case CS_ETM_SINK_PER_CPU:
		sink->size = aux_size;
		if (!plan->opts->auxtrace_snapshot_mode)
			sink->mode = CS_ETM_MODE_STOP_WHEN_FULL;
		break;
	default:
		sink->mode = CS_ETM_MODE_UNKNOWN;
	}

	if (sink->type == CS_ETM_SINK_SYSMEM && cs_etm_plan__term(plan, "zerocopy")) {
		sink->size = aux_size;
		sink->flags = CS_ETM_SINK_ZEROCOPY;
	}
	if (sink->type != CS_ETM_SINK_PER_CPU && cs_etm_plan__term(plan, "drain"))
		sink->flags |= CS_ETM_SINK_DRAIN;
}

static int table_index(struct cs_etm_plan *plan, const char *name, u32 id)
{
	struct cs_etm_sinks *sinks = &plan->sinks;
	int i = 0;

	while (i < sinks->nr_sinks && sinks->table[i].id != id)
		i++;

	if (i == sinks->nr_sinks) {
		sinks->nr_sinks++;
		sinks->table[i].id = id;
		strlcpy(sinks->table[i].name, name, sizeof(sinks->table[i].name));
		describe_sink(plan, &sinks->table[i]);
	}

	return i;
}

static u8 reason_left_out(int err)
{
	switch (err) {
	case ENXIO:
		return CS_ETM_REASON_NO_SINK;
	case ENOLINK:
		return CS_ETM_REASON_UNREACHABLE;
	case EBUSY:
		return CS_ETM_REASON_BUSY;
	case ENOSPC:
		return CS_ETM_REASON_NO_TRACE_ID;
	case EXDEV:
		return CS_ETM_REASON_MIXED_FORMAT;
	default:
		return CS_ETM_REASON_UNKNOWN;
	}
}

static void describe_cpu(struct cs_etm_plan *plan, struct cs_etm_cpu_sink *entry, int cpu)
{
	struct cs_etm_text sink = sink_of(plan, cpu);

	*entry = (struct cs_etm_cpu_sink) { .cpu = cpu, .index = CS_ETM_NO_SINK };

	if (!test_bit(cpu, plan->traced.bits)) {
		entry->choice = CS_ETM_CHOICE_LEFT_OUT;
		entry->reason = reason_left_out(plan->errors[cpu]);
		return;
	}
	if (!sink.s[0])
		return;

	entry->id = cs_etm_sysfs__sink_id(sink.s);
	entry->index = table_index(plan, sink.s, entry->id);
	entry->choice = plan->named_id ? CS_ETM_CHOICE_NAMED : CS_ETM_CHOICE_DEFAULT;
	if (!plan->named_id) {
		struct cs_etm_text word = cs_etm_sysfs__source(cpu, "default_sink_reason");

		entry->reason = cs_etm_sinks__parse_reason(word.s);
	}
}

static int describe_cpus(struct cs_etm_plan *plan)
{
	int cpu, count = bitmap_weight(plan->wanted.bits, MAX_NR_CPUS);
	struct cs_etm_sinks *sinks = &plan->sinks;

	sinks->cpus = calloc(count, sizeof(*sinks->cpus));
	sinks->table = calloc(count, sizeof(*sinks->table));
	if (!sinks->cpus || !sinks->table)
		return -ENOMEM;

	cs_etm_cpus__for_each(cpu, &plan->wanted) {
		if (has_etm(cpu))
			describe_cpu(plan, &sinks->cpus[sinks->nr_cpus++], cpu);
	}

	return 0;
}

/* The other events, and the side-band ones, still cover every CPU. */
static int leave_cpus_out(struct cs_etm_plan *plan)
{
	char list[MAX_NR_CPUS * sizeof("9999")];

	if (plan->per_thread || bitmap_equal(plan->wanted.bits, plan->traced.bits, MAX_NR_CPUS))
		return 0;

	bitmap_scnprintf(plan->traced.bits, MAX_NR_CPUS, list, sizeof(list));
	return cs_etm_set_cpus(plan->evsel, list);
}

/* Fill in a zeroed plan. On an error the user has been told why. */
int cs_etm_plan__make(struct cs_etm_plan *plan, struct evsel *evsel,
		      const struct record_opts *opts)
{
	char id[32];
	bool fatal;
	int err;

	plan->evsel = evsel;
	plan->opts = opts;
	plan->generation = cs_etm_sysfs__generation();

	/* An older kernel would use the default sink, and not say. */
	plan->named_id = cs_etm_plan__term(plan, "sinkid");
	if (plan->named_id) {
		plan->named = cs_etm_sysfs__sink_name(plan->named_id);
		if (!plan->named.s[0]) {
			scnprintf(id, sizeof(id), "with ID %#x", plan->named_id);
			cs_etm_explain__unknown_sink(id);
			return -EINVAL;
		}
	}

	err = find_wanted(plan);
	if (err)
		return err;

	try_cpus(plan);
	find_traced(plan);
	if (cs_etm_plan__term(plan, "zerocopy"))
		find_shared(plan);
	fatal = is_hopeless(plan);
	cs_etm_explain__errors(plan, fatal);
	if (fatal)
		return -EINVAL;

	cs_etm_explain__threshold(plan);
	return describe_cpus(plan) ?: leave_cpus_out(plan);
}

/* The kernel has now made its choice, from the same graph unless that changed. */
void cs_etm_plan__mapped(struct cs_etm_plan *plan, int err)
{
	bool changed = strcmp(plan->generation.s, cs_etm_sysfs__generation().s);

	if (changed) {
		plan->sinks.flags |= CS_ETM_SINKS_UNVERIFIED;
		pr_warning("cs_etm: trace devices came or went as the recording started, so %s.\n",
			   err ? "try again" : "the sinks may not be those named");
	}

	if (!err && !plan->named_id)
		cs_etm_explain__sinks(plan);
	else if (err == ENOMEM && !changed)
		cs_etm_explain__memory(plan);
}

/* Size the extension for a header whose other contents take this many words. */
int cs_etm_plan__fit(struct cs_etm_plan *plan, size_t words)
{
	size_t limit = (USHRT_MAX - sizeof(struct perf_record_auxtrace_info)) / sizeof(u64);

	if (words > limit) {
		pr_err("cs_etm: the file's header has no room for %d CPUs. Trace fewer, with -C.\n",
		       plan->sinks.nr_cpus);
		return -E2BIG;
	}

	plan->sinks_words = cs_etm_sinks__fit(&plan->sinks, limit - words);
	if (plan->sinks.flags & CS_ETM_SINKS_NO_TABLE)
		pr_warning("cs_etm: with %d CPUs, the file's header has no room for %s.\n",
			   plan->sinks.nr_cpus,
			   plan->sinks_words ? "the table of sinks" : "their sinks");

	return 0;
}
