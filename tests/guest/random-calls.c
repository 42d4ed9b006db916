// SPDX-License-Identifier: GPL-2.0
/*
 * random-calls SECONDS SEED: rounds of random, legal system calls, from the
 * threads of two users and of root. The first has that seed, the next one more.
 * random-calls -r TRIES SEED [STEP...]: repeat one round, or some of its steps.
 * random-calls -p 1 SEED [STEP...]: only print them. "&" marks a race with the next.
 *
 * Each round's seed goes to the kernel log first, in case the kernel dies. A round
 * fails if a user's buffer has another's trace, an ETR has strayed (with dma-watch
 * loaded), the kernel has warned, or it hangs. At the end come the counts of steps
 * that were not refused, and of buffers in which each user saw their own trace.
 */
#include <linux/capability.h>
#include <semaphore.h>
#include <time.h>

#include "event.h"
#include "signature.h"
#include "random-plan.h"
#include "random-root.h"
#include "random-user.h"

#define STRAYED		"/sys/module/dma_watch/parameters/strayed"
#define ROUND_SECONDS	200
#define ENOUGH_ROUNDS	50
/* A bad page, an oops, or a WARN */
#define BAD_TAINTS	0x2a0

static struct {
	/* Each is posted when that step may start, and the last when all have. */
	sem_t turn[NR_STEPS + 1];
	sem_t ready;
	long done[NR_KINDS], own[NR_USERS];
	bool leaked;
} *shared;

static struct step steps[NR_STEPS];
static bool left_out[NR_STEPS];
static unsigned int seed;
static sem_t finished;

static void judge(int user, const void *trace, size_t size)
{
	for (int whose = 0; user != ROOT && whose < NR_USERS; whose++) {
		if (!has_signature(trace, size, whose))
			continue;
		if (whose == user)
			__atomic_fetch_add(&shared->own[user], 1, __ATOMIC_RELAXED);
		else
			shared->leaked = true;
	}
}

struct actor {
	int user, thread, next;
};

static void *act(void *data);

static void start_thread(struct actor *actor)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, act, actor) || pthread_detach(thread))
		errx(2, "pthread_create failed");
}

/* Take one thread's steps. If it is to exit, another thread takes over. */
static void *act(void *data)
{
	struct actor *actor = data;

	tasks[actor->thread] = gettid();
	if (!actor->next)
		sem_post(&shared->ready);

	while (actor->next < NR_STEPS) {
		int n = actor->next++;
		struct step *step = &steps[n];
		bool exits = step->kind == STEP_EXIT && !left_out[n];

		if (step->user != actor->user || step->thread != actor->thread)
			continue;

		sem_wait(&shared->turn[n]);
		if (exits)
			start_thread(actor);
		if (step->race)
			sem_post(&shared->turn[n + 1]);
		if (!left_out[n] && (step->kind < STEP_HOTPLUG ? user_step(step) : root_step(step)))
			__atomic_fetch_add(&shared->done[step->kind], 1, __ATOMIC_RELAXED);
		if (!step->race)
			sem_post(&shared->turn[n + 1]);
		if (exits)
			return NULL;
	}

	sem_post(&finished);

	/* It may still be a target. */
	for (;;)
		pause();
}

/* The second user may use the terms that need CAP_PERFMON. */
static void become(int user)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2] = { };

	caps[1].permitted = user ? CAP_TO_MASK(CAP_PERFMON) : 0;
	caps[1].effective = caps[1].permitted;
	if (prctl(PR_SET_KEEPCAPS, 1) || setgid(1000 + user) || setuid(1000 + user) ||
	    syscall(SYS_capset, &header, caps) || prctl(PR_SET_DUMPABLE, 1))
		err(2, "becoming a user");
}

static _Noreturn void be_user(int user)
{
	static struct actor actors[NR_THREADS];

	if (user != ROOT)
		become(user);
	sign_as(user);
	sem_init(&finished, 0, 0);
	for (int i = 0; i < NR_SLOTS; i++) {
		slots[i].fd = -1;
		slots[i].timer_fd = -1;
	}

	for (int i = 0; i < NR_THREADS; i++) {
		actors[i] = (struct actor){ user, i };
		start_thread(&actors[i]);
	}
	for (int i = 0; i < NR_THREADS; i++)
		sem_wait(&finished);

	sem_wait(&shared->turn[NR_STEPS]);
	sem_post(&shared->turn[NR_STEPS]);
	user_finish(user);
	_exit(0);
}

static void print_steps(void)
{
	for (int n = 0; n < NR_STEPS; n++) {
		if (!left_out[n])
			print_step(n, &steps[n]);
	}
}

static _Noreturn void fail(const char *why)
{
	print_steps();
	errx(1, "seed %u: %s", seed, why);
}

static void hung(int signal)
{
	FILE *sysrq = fopen("/proc/sysrq-trigger", "w");

	fputs("w", sysrq);
	fclose(sysrq);
	fail("it hangs");
}

static void run_round(int kmsg)
{
	char line[64];
	int status;

	if (write(kmsg, line, sprintf(line, "<3>random-calls: seed %u\n", seed)) < 0)
		err(2, "/dev/kmsg");

	alarm(ROUND_SECONDS);
	sem_init(&shared->ready, 1, 0);
	for (int n = 0; n <= NR_STEPS; n++)
		sem_init(&shared->turn[n], 1, 0);

	for (int user = 0; user < NR_USERS; user++) {
		if (!fork())
			be_user(user);
	}
	for (int i = 0; i < NR_USERS * NR_THREADS; i++)
		sem_wait(&shared->ready);

	sem_post(&shared->turn[0]);
	while (wait(&status) > 0) {
		if (status)
			fail("a user's process failed");
	}
	root_undo(steps);

	if (shared->leaked)
		fail("a user's buffer has another's trace");
	if (!access(STRAYED, F_OK) && read_number(STRAYED))
		fail("an ETR wrote to memory that is not a trace buffer");
	if (read_number("/proc/sys/kernel/tainted") & BAD_TAINTS)
		fail("the kernel has warned");
}

/* On a slow host, the time may be up before every kind of step has worked. */
static bool is_thorough(void)
{
	for (int kind = 0; kind < NR_KINDS; kind++) {
		if (!shared->done[kind])
			return false;
	}

	return shared->own[0] && shared->own[1];
}

int main(int argc, char **argv)
{
	int mode = argc > 1 && argv[1][0] == '-' ? argv[1][1] : 0;
	int nr_cpus = sysconf(_SC_NPROCESSORS_CONF), kmsg;
	long limit, rounds = 0, start = time(NULL);

	argv += !!mode;
	argc -= !!mode;
	if (mode == 'w' && argc == 2) {
		sign_as(atoi(argv[1]));
		work_until_killed();
	}
	if (argc < 3 || (mode && !strchr("rp", mode)))
		errx(2, "usage: random-calls SECONDS SEED | -r|-p TRIES SEED [STEP...]");

	limit = atol(argv[1]);
	seed = strtoul(argv[2], NULL, 0);
	memset(left_out, argc > 3, sizeof(left_out));
	for (int i = 3; i < argc; i++)
		left_out[strtoul(argv[i], NULL, 0) % NR_STEPS] = false;

	plan_round(steps, seed, nr_cpus);
	if (mode == 'p') {
		print_steps();
		return 0;
	}

	shared = mmap(NULL, sizeof(*shared), RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	kmsg = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);
	if (shared == MAP_FAILED || kmsg < 0)
		err(2, "setting up");

	signal(SIGALRM, hung);
	while (mode ? rounds < limit :
	       time(NULL) - start < limit || (rounds < ENOUGH_ROUNDS && !is_thorough())) {
		run_round(kmsg);
		rounds++;
		if (!mode)
			plan_round(steps, ++seed, nr_cpus);
	}

	printf("rounds %ld\nalice %ld\nbob %ld\n", rounds, shared->own[0], shared->own[1]);
	for (int kind = 0; kind < NR_KINDS; kind++)
		printf("%s %ld\n", kinds[kind].name, shared->done[kind]);

	return 0;
}
