/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding the machine's trace devices, and tracing with them. The tests assume
 * nothing about the graph, but nobody else may be tracing.
 */

#ifndef SELFTESTS_CORESIGHT_H
#define SELFTESTS_CORESIGHT_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEVICES	"/sys/bus/coresight/devices/"
#define PMU	"/sys/bus/event_source/devices/cs_etm/"

struct text {
	char s[4096];
};

/* The first line of a file; empty if it cannot be read */
static inline struct text read_at(const char *dir, const char *sub,
				  const char *name)
{
	struct text text = { };
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s%.255s/%.255s", dir, sub, name);
	fd = open(path, O_RDONLY);
	if (fd >= 0 && read(fd, text.s, sizeof(text.s) - 1) > 0)
		text.s[strcspn(text.s, "\n")] = '\0';
	close(fd);

	return text;
}

static inline struct text attr(const char *device, const char *name)
{
	return read_at(DEVICES, device, name);
}

/* A temporary does not outlive the harness's EXPECT_STREQ(). */
#define EXPECT_ATTR(device, name, expected) do {			\
	struct text __file = attr(device, name);			\
									\
	EXPECT_STREQ(expected, __file.s)				\
		TH_LOG("in %s/%s", device, name);			\
} while (0)

/* Returns 0, or the errno. */
static inline int set_attr(const char *device, const char *name, bool value)
{
	char path[PATH_MAX];
	int fd, error;

	snprintf(path, sizeof(path), DEVICES "%.255s/%s", device, name);
	fd = open(path, O_WRONLY);
	error = fd < 0 || write(fd, value ? "1" : "0", 1) < 0 ? errno : 0;
	close(fd);

	return error;
}

static inline unsigned int sink_id(const char *sink)
{
	return strtoul(read_at(PMU, "sinks", sink).s, NULL, 16);
}

/* A CPU that this process can run on, and whose ETM has a default sink */
struct cpu {
	int nr;
	char source[NAME_MAX + 1];
	char sink[NAME_MAX + 1];
};

/* Step to the next such CPU, from nr = -1, and move there. */
static inline bool next_cpu(struct cpu *cpu)
{
	char link[PATH_MAX];
	cpu_set_t set;
	char *path;

	while (++cpu->nr < CPU_SETSIZE) {
		snprintf(link, sizeof(link), PMU "cpu%d", cpu->nr);
		path = realpath(link, NULL);
		if (!path)
			continue;

		strcpy(cpu->source, strrchr(path, '/') + 1);
		free(path);
		snprintf(cpu->sink, sizeof(cpu->sink), "%.255s",
			 attr(cpu->source, "default_sink").s);

		CPU_ZERO(&set);
		CPU_SET(cpu->nr, &set);
		if (cpu->sink[0] && !sched_setaffinity(0, sizeof(set), &set))
			return true;
	}

	return false;
}

#define for_each_cpu(cpu) for (struct cpu cpu = { -1 }; next_cpu(&cpu);)

/* Why the tests cannot run here, or NULL */
static inline const char *missing(void)
{
	if (geteuid())
		return "needs root";
	for_each_cpu(cpu)
		return NULL;

	return "no CPU has an ETM with a default sink";
}

static inline void take_branches(void)
{
	for (int i = 0; i < 100; i++)
		syscall(SYS_getppid);
}

/* An event that traces this process in user space, on one CPU or on any (-1) */
static inline int open_event(int cpu, unsigned int sink)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = atoi(read_at(PMU, ".", "type").s),
		.config2 = sink,
		.disabled = 1,
		.exclude_kernel = 1,
	};

	return syscall(SYS_perf_event_open, &event, 0, cpu, -1, 0);
}

#endif
