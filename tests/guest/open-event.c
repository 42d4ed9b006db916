// SPDX-License-Identifier: GPL-2.0
/*
 * open-event [N]: open a cs_etm event for this thread, with no sink named, and
 * map its AUX area. It is never started. The Nth allocation in that fails.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	FILE *type = fopen("/sys/bus/event_source/devices/cs_etm/type", "r");
	struct perf_event_mmap_page *control;
	long page = getpagesize();
	int fd;

	if (!type || fscanf(type, "%u", &attr.type) != 1)
		err(1, "cs_etm");

	/* Or the failure would fall on reading this program from the host. */
	if (argc > 1 && mlockall(MCL_CURRENT))
		err(2, "mlockall");

	if (argc > 1 && dprintf(open("/proc/thread-self/fail-nth", O_WRONLY), "%s", argv[1]) < 0)
		err(2, "fail-nth");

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
