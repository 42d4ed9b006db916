// SPDX-License-Identifier: GPL-2.0
/*
 * misuse CASE: legal system calls that the drivers must survive. Run it as root;
 * it becomes nobody where that is the point. It prints what it saw.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "event.h"
#include "signature.h"

#define DATA_PAGES	9
#define NOBODY		65534
#define LOAD(x)		__atomic_load_n(&(x), __ATOMIC_ACQUIRE)

struct buffer {
	int fd;
	struct perf_event_mmap_page *control;
	void *aux;
	long size;
};

static int open_etm(__u64 terms, pid_t pid, int cpu)
{
	return open_attr(etm_attr(terms), pid, cpu, -1);
}

/* Only the AUX area may fail. */
static struct buffer map(int fd, long pages, int prot)
{
	struct buffer buffer = { fd, map_pages(fd, 0, DATA_PAGES, RW), NULL, pages * PAGE };

	if (!buffer.control)
		err(2, "open or mmap");

	buffer.control->aux_offset = DATA_PAGES * PAGE;
	buffer.control->aux_size = buffer.size;
	buffer.aux = map_pages(fd, DATA_PAGES, pages, prot);
	return buffer;
}

static void finish(struct buffer buffer)
{
	if (buffer.aux)
		munmap(buffer.aux, buffer.size);
	munmap(buffer.control, DATA_PAGES * PAGE);
	close(buffer.fd);
}

static void request(int fd, unsigned long what, long arg)
{
	if (ioctl(fd, what, arg))
		err(2, "ioctl %#lx", what);
}

static void traced_work(int fd, long calls)
{
	request(fd, PERF_EVENT_IOC_ENABLE, 0);
	signed_work(calls);
	request(fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void drop(void)
{
	if (setgid(NOBODY) || setresuid(NOBODY, NOBODY, NOBODY) || prctl(PR_SET_DUMPABLE, 1))
		err(2, "setuid");
	sign_as(0);
}

/* It ends with its parent. With a CPU it works there, and otherwise it sleeps. */
static pid_t child(int cpu)
{
	pid_t pid = fork();

	if (pid)
		return pid;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (cpu < 0)
		pause();
	for (pin(0, cpu);;)
		signed_work(1000);
}

/*
 * On two-socket: reach the second, flat ETR with the head in the area's last
 * 1/16. Its window skips that scrap, and must then end with the first run of pages.
 */
static void stray(void)
{
	int traced = 0;
	pid_t idle[6];

	drop();
	for (int i = 0; i < ARRAY_SIZE(idle); i++)
		idle[i] = child(-1);

	for (int i = 0; i < ARRAY_SIZE(idle); i++) {
		struct buffer buffer = map(open_etm(ZEROCOPY, 0, -1), 256, RW);

		pin(0, 0);
		while (buffer.control->aux_head < buffer.size / 16 * 15 + PAGE) {
			traced_work(buffer.fd, 1000);
			buffer.control->aux_tail = buffer.control->aux_head;
			buffer.control->data_tail = buffer.control->data_head;
		}

		pin(0, 2);
		traced_work(buffer.fd, 80000);
		traced += buffer.control->aux_head > buffer.size;

		/* Keep the next area from being given the same pages. */
		if (!map(open_etm(ZEROCOPY, idle[i], -1), 128, RW).aux)
			err(2, "mmap");
		finish(buffer);
	}
	printf("traced %d\n", traced);
}

/* Unmap a snapshot area that has wrapped, while its event runs. */
static void unmap(void)
{
	int wrapped = 0;

	drop();
	for (int i = 0; i < 300; i++) {
		struct buffer buffer = map(open_etm(DRAIN | ZEROCOPY, 0, -1), 1 + i % 2, PROT_READ);

		request(buffer.fd, PERF_EVENT_IOC_ENABLE, 0);
		signed_work(3000 + 13 * i);
		wrapped |= buffer.control->aux_head > buffer.size;
		finish(buffer);
	}
	printf("wrapped %d\n", wrapped);
}

/* Move an event between buffers while a child that inherited it runs; then unmap. */
static void redirect_with(__u64 terms)
{
	union attr event = etm_attr(terms);
	struct buffer to[2];
	pid_t pid;
	int fd;

	pin(0, 1);
	for (int i = 0; i < 2; i++)
		to[i] = map(open_etm(terms, child(-1), 0), 32, PROT_READ);

	event.attr.inherit = 1;
	fd = open_attr(event, 0, 0, -1);
	request(fd, PERF_EVENT_IOC_SET_OUTPUT, to[0].fd);
	request(fd, PERF_EVENT_IOC_ENABLE, 0);
	pid = child(0);
	for (int i = 1; i < 6; i++) {
		usleep(100000);
		request(fd, PERF_EVENT_IOC_SET_OUTPUT, to[i % 2].fd);
	}
	finish(to[0]);

	/* Once restarted, the child traces into the buffer that is left. */
	request(fd, PERF_EVENT_IOC_DISABLE, 0);
	request(fd, PERF_EVENT_IOC_ENABLE, 0);
	usleep(100000);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	printf("traced %d\n", has_signature(to[1].aux, to[1].size, 0));
	close(fd);
	finish(to[1]);
}

static void redirect(void)
{
	union attr dummy = etm_attr(0);

	drop();

	/* With just the same events, parent and child would swap them at a switch. */
	dummy.attr.type = PERF_TYPE_SOFTWARE;
	dummy.attr.config = PERF_COUNT_SW_DUMMY;
	if (open_attr(dummy, 0, -1, -1) < 0)
		err(2, "the dummy event");

	redirect_with(DRAIN);
	redirect_with(0);
	redirect_with(DRAIN | ZEROCOPY);
}

static struct {
	pthread_t thread;
	int fd, tid;
	bool may_exit;
} opener;

static void *open_and_exit(void *delay)
{
	pin(0, 1);
	opener.tid = gettid();
	__atomic_store_n(&opener.fd, open_etm(0, getpid(), -1), __ATOMIC_RELEASE);
	while (!LOAD(opener.may_exit))
		;
	signed_work((long)delay);
	return NULL;
}

/* Returns an event for this thread, whose opener is about to exit. */
static int orphan_event(long delay)
{
	opener.fd = 0;
	opener.may_exit = false;
	pthread_create(&opener.thread, NULL, open_and_exit, (void *)delay);
	while (!LOAD(opener.fd))
		sched_yield();
	return opener.fd;
}

/* The thread that opened the event exits while another maps it. */
static void owner(void)
{
	int mapped = 0;

	drop();
	pin(0, 0);
	for (int i = 0; i < 200; i++) {
		int fd = orphan_event(i % 100 * 200);
		struct buffer buffer;

		opener.may_exit = true;
		buffer = map(fd, 32, RW);
		mapped += !!buffer.aux;
		finish(buffer);
		pthread_join(opener.thread, NULL);
	}
	printf("mapped %d\n", mapped);
}

static struct {
	pid_t dead;
	bool done, admitted;
} *story;

static void tell_story(struct buffer buffer)
{
	printf("admitted %d, leaked %d\n", story->admitted,
	       has_signature(buffer.aux, buffer.size, 2));
}

/* Keep nobody's recording running, and then look at what it got. */
static void lie_in_wait(struct buffer buffer, pid_t dead)
{
	request(buffer.fd, PERF_EVENT_IOC_ENABLE, 0);
	for (story->dead = dead; !LOAD(story->done);)
		asm volatile(".rept 400\n isb\n .endr");
	request(buffer.fd, PERF_EVENT_IOC_DISABLE, 0);
	tell_story(buffer);
}

static void try_as_root(void)
{
	int fd = open_etm(0, 0, 1);

	story->admitted = fd >= 0;
	if (fd >= 0) {
		sign_as(2);
		map(fd, 256, RW);
		traced_work(fd, 5000);
	}
	story->done = true;
}

/*
 * A process of root's gets the ID of the dead thread that opened nobody's event.
 * That is quick with a low pid_max.
 */
static void reuse(void)
{
	pid_t pid;

	story = mmap(NULL, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	/* The IDs go round to 300, not to 1. */
	do {
		pid = fork();
		if (!pid)
			_exit(0);
	} while (waitpid(pid, NULL, 0) < 310);

	if (!fork()) {
		struct buffer buffer;

		drop();
		pin(0, 0);
		buffer = map(orphan_event(0), 256, RW);
		opener.may_exit = true;
		pthread_join(opener.thread, NULL);
		lie_in_wait(buffer, opener.tid);
		exit(0);
	}

	for (pin(0, 1); !LOAD(story->done); waitpid(pid, NULL, 0)) {
		pid = fork();
		if (!pid && getpid() == story->dead)
			try_as_root();
		if (!pid)
			_exit(0);
	}
	wait(NULL);
}

/* A process records a child as nobody, and then becomes root, as by a setuid program. */
static void setuid_root(void)
{
	struct buffer buffer;
	pid_t pid;

	story = mmap(NULL, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (setresgid(NOBODY, NOBODY, NOBODY) || setresuid(NOBODY, NOBODY, 0) ||
	    prctl(PR_SET_DUMPABLE, 1))
		err(2, "setuid");

	pid = fork();
	if (!pid) {
		pin(0, 0);
		drop();
		for (story->dead = 1; !LOAD(story->done);)
			asm volatile(".rept 400\n isb\n .endr");
		exit(0);
	}

	for (pin(0, 1); !LOAD(story->dead);)
		usleep(1000);
	buffer = map(open_etm(0, pid, -1), 256, RW);
	request(buffer.fd, PERF_EVENT_IOC_ENABLE, 0);

	if (setresuid(0, 0, 0))
		err(2, "setuid");
	try_as_root();
	wait(NULL);
	tell_story(buffer);
}

/* The ETR's path goes after the open, which leaves a sink that cannot do the terms. */
static void graph(void)
{
	int fd = open_etm(DRAIN | ZEROCOPY, 0, -1);
	struct buffer buffer;

	if (system("rmmod coresight-replicator"))
		exit(2);

	drop();
	buffer = map(fd, 32, RW);
	if (buffer.aux)
		traced_work(fd, 100000);
	puts(buffer.aux ? "mapped" : "refused");
}

/* exclude_kernel lets anyone open it. */
static void exclude(void)
{
	union attr event = etm_attr(0);
	struct buffer buffer;
	int fd;

	drop();
	event.attr.exclude_user = 1;
	fd = open_attr(event, 0, -1, -1);
	if (fd < 0) {
		puts(strerror(errno));
		return;
	}

	buffer = map(fd, 32, RW);
	traced_work(fd, 1);
	puts(buffer.control->aux_head > 256 ? "traced the kernel" : "traced nothing");
}

/* A timer in the event's group gets it throttled, if the highest sample rate is 100. */
static void throttle(void)
{
	union attr timer = etm_attr(0);
	struct buffer buffer;

	drop();
	buffer = map(open_etm(0, 0, -1), 256, PROT_READ);
	timer.attr.type = PERF_TYPE_SOFTWARE;
	timer.attr.config = PERF_COUNT_SW_TASK_CLOCK;
	timer.attr.sample_period = 500000;
	timer.attr.disabled = 0;
	if (open_attr(timer, 0, -1, buffer.fd) < 0)
		err(2, "the timer");

	traced_work(buffer.fd, 500000);
	printf("traced %d\n", has_signature(buffer.aux, buffer.size, 0));
}

/*
 * An event that an exec has removed keeps its buffer. Through that, one that follows
 * a task and is inherited can get an AUX area, and have children on two CPUs.
 */
static void two_writers(void)
{
	union attr event = etm_attr(0);
	struct buffer buffer;
	pid_t pid;
	int fd;

	drop();
	pid = fork();
	if (!pid) {
		raise(SIGSTOP);
		execlp("bash", "bash", "-c", "kill -STOP $$; busy -t 2 300000 & busy 300000; wait",
		       NULL);
		exit(2);
	}

	waitpid(pid, NULL, WUNTRACED);
	event.attr.remove_on_exec = 1;
	buffer = map(open_attr(event, pid, -1, -1), 32, PROT_READ);
	kill(pid, SIGCONT);
	waitpid(pid, NULL, WUNTRACED);

	event.attr.remove_on_exec = 0;
	event.attr.inherit = 1;
	fd = open_attr(event, pid, -1, -1);
	request(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer.fd);
	request(fd, PERF_EVENT_IOC_ENABLE, 0);
	kill(pid, SIGCONT);
	waitpid(pid, NULL, 0);
	printf("traced %d\n", !!buffer.control->aux_head);
}

/* A call that copies the credentials comes between two events of one recording. */
static void same_cred(void)
{
	struct buffer second;
	int first;

	drop();
	first = open_etm(0, 0, 0);
	prctl(PR_SET_KEEPCAPS, 0);
	second.fd = open_etm(0, 0, 1);

	map(first, 32, RW);
	second = map(second.fd, 32, RW);
	pin(0, 1);
	traced_work(second.fd, 1000);
	printf("traced %d\n", has_signature(second.aux, second.size, 0));
}

/* With no limit left, try to keep a large area's ETR buffer through a small area. */
static void keep_buffer(void)
{
	struct rlimit limit = { };

	setrlimit(RLIMIT_MEMLOCK, &limit);
	drop();
	if (!map(open_etm(0, 0, 0), 256, RW).aux)
		err(2, "mmap");
	puts(map(open_etm(0, 0, 1), 1, RW).aux ? "mapped" : "refused");
}

static long free_kib(void)
{
	return sysconf(_SC_AVPHYS_PAGES) * (PAGE / 1024);
}

static pid_t map_when_continued(void)
{
	pid_t pid = fork();
	int fd;

	if (pid < 0)
		err(2, "fork");
	if (pid)
		return pid;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	fd = open_etm(0, 0, 0);
	raise(SIGSTOP);
	if (map(fd, 1, RW).aux)
		raise(SIGSTOP);
	exit(2);
}

/* How many KiB go when 100 processes, with a limit of 1 MiB, map one AUX page each? */
static void memlock(void)
{
	struct rlimit limit = { 1 << 20, 1 << 20 };
	long before = free_kib();
	pid_t pids[100];
	int status;

	setrlimit(RLIMIT_MEMLOCK, &limit);
	drop();

	/* All open first, as the sink is busy once one has mapped. */
	for (int i = 0; i < 2 * ARRAY_SIZE(pids); i++) {
		pid_t *pid = &pids[i % ARRAY_SIZE(pids)];

		if (i < ARRAY_SIZE(pids))
			*pid = map_when_continued();
		else
			kill(*pid, SIGCONT);
		if (waitpid(*pid, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
			errx(2, "a process could not map");
	}
	printf("%ld\n", before - free_kib());
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "stray", stray }, { "unmap", unmap }, { "redirect", redirect },
		{ "owner", owner }, { "reuse", reuse }, { "setuid", setuid_root },
		{ "graph", graph }, { "exclude", exclude }, { "throttle", throttle },
		{ "memlock", memlock }, { "two-writers", two_writers },
		{ "same-cred", same_cred }, { "keep-buffer", keep_buffer },
	};

	setlinebuf(stdout);
	for (int i = 0; argc == 2 && i < ARRAY_SIZE(cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}

	errx(2, "usage: misuse CASE");
}
