// SPDX-License-Identifier: GPL-2.0
/*
 * slow-disk RATE: copy stdin to stdout, at RATE bytes a second at most. As with
 * a disk, time that it spends with nothing to write is not made up later.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NSEC_PER_SEC	1000000000
/* The largest pipe that any user may have */
#define QUEUE_BYTES	(1024 * 1024)

int main(int argc, char **argv)
{
	int64_t rate = argc == 2 ? atoll(argv[1]) : 0;
	static char block[QUEUE_BYTES / 4];
	struct timespec done;
	ssize_t length;

	if (rate <= 0)
		errx(2, "usage: slow-disk BYTES_PER_SECOND");
	if (fcntl(STDIN_FILENO, F_SETPIPE_SZ, QUEUE_BYTES) < 0)
		err(1, "stdin must be a pipe");
	if (prctl(PR_SET_TIMERSLACK, 1))
		err(1, "prctl");

	while ((length = read(STDIN_FILENO, block, sizeof(block))) > 0) {
		clock_gettime(CLOCK_MONOTONIC, &done);
		done.tv_nsec += length * NSEC_PER_SEC / rate;
		done.tv_sec += done.tv_nsec / NSEC_PER_SEC;
		done.tv_nsec %= NSEC_PER_SEC;
		if (write(STDOUT_FILENO, block, length) != length)
			err(1, "write");
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &done, NULL);
	}
	if (length)
		err(1, "read");

	return 0;
}
