// SPDX-License-Identifier: GPL-2.0
/*
 * logged [-a] PROGRAM ARG...: have QEMU's plugin follow this thread and all newer
 * ones, or with -a every thread. With no program, have it stop.
 */
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "logged.h"

int main(int argc, char **argv)
{
	if (argc < 2) {
		asm volatile(".inst %c0" : : "i" (LOG_STOP));
		return 0;
	}

	if (!strcmp(argv[1], "-a")) {
		asm volatile(".inst %c0\n\tisb" : : "i" (LOG_ALL));
		argv++;
	} else {
		asm volatile(".inst %c0\n\tisb" : : "i" (LOG_START));
	}
	execvp(argv[1], argv + 1);
	err(1, "%s", argv[1]);
}
