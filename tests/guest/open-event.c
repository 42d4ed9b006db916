// SPDX-License-Identifier: GPL-2.0
/*
 * open-event [N]: open a cs_etm event for this thread, with no sink named, and
 * map its AUX area. It is never started. The Nth allocation in that fails;
 * if there are fewer, it prints "spared".
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fail_nth;

/* A failure as the program's file is closed would break 9p for good. */
static void disarm(void)
{
	char left = '0';

	if (pread(fail_nth, &left, 1, 0) == 1 && write(fail_nth, "0", 1) == 1 && left != '0')
		puts("spared");
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	FILE *type = fopen("/sys/bus/event_source/devices/cs_etm/type", "r");
	struct perf_event_mmap_page *control;
	long page = getpagesize();
	int fd;

	if (!type || fscanf(type, "%u", &attr.type) != 1)
		err(1, "cs_etm");

	if (argc > 1) {
		fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
		if (mlockall(MCL_CURRENT) || atexit(disarm) || dprintf(fail_nth, "%s", argv[1]) < 0)
			err(2, "fail-nth");
	}

	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");

	control = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (control == MAP_FAILED)
		err(1, "mmap");

	control->aux_offset = 2 * page;
	control->aux_size = 16 * page;
	if (mmap(NULL, 16 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 2 * page) == MAP_FAILED)
		err(1, "mmap of the AUX area");

	return 0;
}
