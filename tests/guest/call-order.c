// SPDX-License-Identifier: GPL-2.0
/*
 * Call functions through a table, in an order that only the command line
 * knows: "call-order abcs" calls step_a(), step_b(), step_c(), step_s().
 * step_s() makes a system call, step_f() takes a page fault, step_k() a
 * signal, and step_z() sleeps. A number moves the thread to that CPU.
 *
 * Each further argument is another thread's order. With -w, the threads start
 * when they have all been made, "ready" has been printed, and a byte is read.
 */
#include <ctype.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_STRIDE	65536
#define MAX_THREADS	8

static __thread char *fresh_page;
static pthread_barrier_t start;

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

STEP(k)
{
	raise(SIGUSR1);
}

STEP(z)
{
	usleep(20);
}

static void on_signal(int number)
{
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

static void *follow(void *arg)
{
	static void (*const steps[])(void) = {
		step_a, step_b, step_c, step_s, step_f, step_k, step_z
	};
	static const char names[] = "abcsfkz";
	char *order = arg;

	fresh_page = mmap(NULL, (strlen(order) + 1) * PAGE_STRIDE, PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (fresh_page == MAP_FAILED)
		err(1, "mmap");

	pthread_barrier_wait(&start);
	while (*order) {
		if (isdigit(*order))
			move_to(strtol(order, &order, 10));
		else if (strchr(names, *order))
			steps[strchr(names, *order++) - names]();
		else
			errx(2, "there is no step '%c'", *order);
	}

	return NULL;
}

int main(int argc, char **argv)
{
	int wait = argc > 1 && !strcmp(argv[1], "-w"), count = argc - 1 - wait;
	pthread_t threads[MAX_THREADS];
	char **orders = argv + 1 + wait;

	if (count < 1 || count > MAX_THREADS)
		errx(2, "usage: call-order [-w] ORDER...");

	signal(SIGUSR1, on_signal);
	pthread_barrier_init(&start, NULL, count);
	for (int i = 1; i < count; i++)
		pthread_create(&threads[i], NULL, follow, orders[i]);

	if (wait && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
		errx(1, "was not told to start");

	follow(orders[0]);
	for (int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);

	return 0;
}
