// SPDX-License-Identifier: GPL-2.0
/*
 * borrow-buffer CONFIG3: trace this thread on CPU 0 with those terms, into an
 * AUX area that an event with no terms mapped. Prints how many bytes arrived.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_event(pid_t pid, __u64 config3)
{
	/* The sysroot's header has no config3, which follows sig_data. */
	union {
		struct perf_event_attr attr;
		__u64 words[17];
	} event = { .attr = { .size = sizeof(event), .disabled = 1, .exclude_kernel = 1 } };
	FILE *type = fopen("/sys/bus/event_source/devices/cs_etm/type", "r");
	int fd;

	if (!type || fscanf(type, "%u", &event.attr.type) != 1)
		err(1, "cs_etm");

	event.words[16] = config3;
	fd = syscall(SYS_perf_event_open, &event, pid, 0, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");

	return fd;
}

int main(int argc, char **argv)
{
	int lender = open_event(getppid(), 0), fd = open_event(0, strtoull(argv[1], NULL, 0));
	struct perf_event_mmap_page *control;
	long page = getpagesize();

	control = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, lender, 0);
	if (control == MAP_FAILED)
		err(1, "mmap");

	control->aux_offset = 2 * page;
	control->aux_size = 16 * page;
	if (mmap(NULL, 16 * page, PROT_READ | PROT_WRITE, MAP_SHARED, lender,
		 2 * page) == MAP_FAILED)
		err(1, "mmap of the AUX area");

	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, lender) || ioctl(fd, PERF_EVENT_IOC_ENABLE))
		err(1, "ioctl");

	for (int i = 0; i < 100000; i++)
		rand();
	ioctl(fd, PERF_EVENT_IOC_DISABLE);
	printf("%llu\n", control->aux_head);

	return 0;
}
