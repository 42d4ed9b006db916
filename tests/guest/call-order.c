// SPDX-License-Identifier: GPL-2.0
/*
 * Call functions through a table, in an order that only the command line
 * knows: "call-order abcs" calls step_a(), step_b(), step_c(), step_s().
 * step_s() makes a system call, and step_f() takes a page fault.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define PAGE_STRIDE	65536

static char *fresh_page;

#define STEP(name) static __attribute__((noipa)) void step_##name(void)

STEP(a)
{
}

STEP(b)
{
}

STEP(c)
{
}

STEP(s)
{
	asm volatile("mov x8, %0\n\tsvc #0" : : "i" (SYS_getppid) : "x0", "x8");
}

STEP(f)
{
	*fresh_page = 1;
	fresh_page += PAGE_STRIDE;
}

int main(int argc, char **argv)
{
	static void (*const steps[])(void) = {
		step_a, step_b, step_c, step_s, step_f
	};
	static const char names[] = "abcsf";
	const char *order = argc == 2 ? argv[1] : "";

	if (!*order || order[strspn(order, names)]) {
		fprintf(stderr, "usage: call-order <letters of %s>\n", names);
		return 2;
	}

	fresh_page = mmap(NULL, strlen(order) * PAGE_STRIDE, PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (fresh_page == MAP_FAILED) {
		perror("mmap");
		return 1;
	}

	for (; *order; order++)
		steps[strchr(names, *order) - names]();

	return 0;
}
