// SPDX-License-Identifier: GPL-2.0
/*
 * busy [-w] [-t THREADS] [-s] ROUNDS: the same irregular mix of calls, indirect
 * calls and conditional branches every time, in each thread. Thread n runs on
 * CPU n. With -s, two threads share CPU 0 and yield to each other, every round.
 * With -w it prints "ready" and reads a byte before it starts.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_THREADS	8

static pthread_barrier_t start;
static int threads = 1, switching;
static long rounds;

static __attribute__((noipa)) uint32_t busy_shift(uint32_t x)
{
	x ^= x << 13;
	x ^= x >> 17;
	return x ^ x << 5;
}

static __attribute__((noipa)) uint32_t busy_loop(uint32_t x)
{
	for (int i = x & 3; i >= 0; i--)
		x = busy_shift(x);
	return x;
}

static __attribute__((noipa)) uint32_t busy_choose(uint32_t x)
{
	return x & 16 ? busy_shift(x) + 2 : busy_loop(x) | 1;
}

static __attribute__((noipa)) void busy_rounds(void)
{
	static uint32_t (*const table[])(uint32_t) = {
		busy_shift, busy_loop, busy_choose, busy_loop
	};
	uint32_t x = 1;

	for (long i = 0; i < rounds; i++) {
		x = table[x >> 8 & 3](x);
		if (switching)
			sched_yield();
	}
}

static void *run(void *nr)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(switching ? 0 : (long)nr, &set);
	if (threads > 1 && sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");

	pthread_barrier_wait(&start);
	busy_rounds();

	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t others[MAX_THREADS];
	int option, wait = 0;

	while ((option = getopt(argc, argv, "wt:s")) != -1) {
		wait |= option == 'w';
		switching |= option == 's';
		threads = option == 't' ? atoi(optarg) : switching ? 2 : threads;
	}
	if (optind != argc - 1 || threads < 1 || threads > MAX_THREADS)
		errx(2, "usage: busy [-w] [-t THREADS] [-s] ROUNDS");

	rounds = atol(argv[optind]);
	/* Under this policy, every yield is a switch. */
	if (switching && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }))
		err(1, "sched_setscheduler");

	pthread_barrier_init(&start, NULL, threads);
	for (long i = 1; i < threads; i++)
		pthread_create(&others[i], NULL, run, (void *)i);

	if (wait && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
		errx(1, "was not told to start");

	run(NULL);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);

	return 0;
}
