// SPDX-License-Identifier: GPL-2.0
/*
 * Find out, before recording, which CPUs can trace and into which sinks
 *
 * The kernel decides, and perf only asks: it opens a trial event for each CPU to
 * get that CPU's own error, and reads the choice from sysfs. An older kernel
 * lets every trial pass and shows no choice, and the plan is then vaguer.
 *
 * Nothing is printed here: cs-etm-explain.c puts a plan into words.
 */

#include <errno.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>
#include <string.h>
#include <unistd.h>

#include "../../../perf-sys.h"
#include "../../../util/cpumap.h"
#include "../../../util/cs-etm-sinks.h"
#include "../../../util/evsel.h"
#include "../../../util/pmu.h"
#include "../../../util/record.h"
#include "cs-etm-plan.h"

/* A term that this kernel does not have is off. Each is one run of bits. */
u64 cs_etm_plan__term(const struct cs_etm_plan *plan, const char *name)
{
	const struct perf_event_attr *attr = &plan->evsel->core.attr;
	const u64 words[] = { attr->config, attr->config1, attr->config2, attr->config3 };
	size_t word = perf_pmu__format_type(plan->evsel->pmu, name);
	u64 bits = perf_pmu__format_bits(plan->evsel->pmu, name);

	if (!bits || word >= ARRAY_SIZE(words))
		return 0;

	return (words[word] & bits) >> __builtin_ctzll(bits);
}

static bool has_etm(int cpu)
{
	return cs_etm_sysfs__source(cpu, "cpu").s[0];
}

/*
 * A thread may run on a CPU that comes online later. An older kernel shows
 * nonsense for such a CPU's registers, so it cannot be put in the header.
 */
static int find_wanted(struct cs_etm_plan *plan, const struct perf_cpu_map *asked)
{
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

/* Open an event like the real one, with these bits too. Returns the file, or -1. */
int cs_etm_plan__open(const struct cs_etm_plan *plan, int cpu, u64 config3)
{
	const struct perf_event_attr *real = &plan->evsel->core.attr;
	const struct target *target = &plan->opts->target;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = real->type,
		.config = real->config,
		.config1 = real->config1,
		.config2 = real->config2,
		.config3 = real->config3 | config3,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	/* The PMU takes either events for tasks or events for whole CPUs. */
	pid_t pid = !plan->per_thread && (target->system_wide || target->cpu_list) ? -1 : 0;

	return sys_perf_event_open(&attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* All are open at once, as each holds one of its sink's trace IDs. */
static void try_cpus(struct cs_etm_plan *plan)
{
	int cpu, fds[MAX_NR_CPUS], count = 0;

	cs_etm_cpus__for_each(cpu, &plan->wanted) {
		if (!has_etm(cpu)) {
			plan->errors[cpu] = ENODEV;
			continue;
		}
		__set_bit(cpu, plan->present.bits);

		fds[count] = cs_etm_plan__open(plan, cpu, 0);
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

struct cs_etm_text cs_etm_plan__sink(const struct cs_etm_plan *plan, int cpu)
{
	return plan->named_id ? plan->named : cs_etm_sysfs__source(cpu, "default_sink");
}

u8 cs_etm_plan__sink_type(const char *sink)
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

		own = cs_etm_plan__sink_type(cs_etm_plan__sink(plan, cpu).s) == CS_ETM_SINK_PER_CPU;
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
		sink = cs_etm_plan__sink(plan, cpu);
		if (cs_etm_plan__sink_type(sink.s) != CS_ETM_SINK_SYSMEM)
			continue;

		users = plan->per_thread ? perf_thread_map__nr(plan->evsel->core.threads) : 0;
		cs_etm_cpus__for_each(other, &plan->traced)
			users += !plan->per_thread &&
				 !strcmp(sink.s, cs_etm_plan__sink(plan, other).s);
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

/* Fill in a zeroed plan for the CPUs @asked for. Fails only for lack of memory. */
int cs_etm_plan__make(struct cs_etm_plan *plan, struct evsel *evsel,
		      const struct perf_cpu_map *asked, const struct record_opts *opts)
{
	int err;

	plan->evsel = evsel;
	plan->opts = opts;
	plan->generation = cs_etm_sysfs__generation();

	/* An older kernel would use the default sink, and not say. */
	plan->named_id = cs_etm_plan__term(plan, "sinkid");
	if (plan->named_id) {
		plan->named = cs_etm_sysfs__sink_name(plan->named_id);
		if (!plan->named.s[0]) {
			plan->hopeless = true;
			return 0;
		}
	}

	err = find_wanted(plan, asked);
	if (err)
		return err;

	try_cpus(plan);
	find_traced(plan);
	if (cs_etm_plan__term(plan, "zerocopy"))
		find_shared(plan);
	plan->hopeless = is_hopeless(plan);

	return 0;
}
