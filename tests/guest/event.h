/* SPDX-License-Identifier: GPL-2.0 */
/* Opening and mapping CoreSight events with bare system calls */
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMU		"/sys/bus/event_source/devices/cs_etm"
#define DEVICES		"/sys/bus/coresight/devices"
#define PAGE		4096L
#define RW		(PROT_READ | PROT_WRITE)
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))

#define DRAIN		0x40000
#define ZEROCOPY	0x80000
#define HOLD		0x200000

/* The sysroot's header lacks the two newest members. */
union attr {
	struct perf_event_attr attr;
	struct {
		char old[116];
		__u32 aux_action;
		__u64 sig_data;
		__u64 config3;
	};
};

static inline unsigned long read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	long number;

	if (!file || fscanf(file, "%li", &number) != 1)
		err(2, "%s", path);

	fclose(file);
	return number;
}

/* A disabled event for user space */
static inline union attr etm_attr(__u64 config3)
{
	union attr event = { .attr = {
		.type = read_number(PMU "/type"), .size = sizeof(event),
		.disabled = 1, .exclude_kernel = 1, .exclude_hv = 1,
	} };

	event.config3 = config3;
	return event;
}

static inline int open_attr(union attr event, pid_t pid, int cpu, int group)
{
	return syscall(SYS_perf_event_open, &event, pid, cpu, group, 0);
}

/* NULL on failure */
static inline void *map_pages(int fd, long first, long pages, int prot)
{
	void *start = mmap(NULL, pages * PAGE, prot, MAP_SHARED, fd, first * PAGE);

	return start == MAP_FAILED ? NULL : start;
}

static inline int pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(pid, sizeof(set), &set);
}
