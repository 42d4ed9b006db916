/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of random-calls that any user takes
 *
 * Each user is one process, whose threads share its slots. A step returns whether
 * the kernel accepted it. Any may be refused.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct area {
	pthread_mutex_t lock;
	void *start;
	long pages;
	/* Of the event that it was mapped through, which its slot may have closed */
	int fd;
};

static struct slot {
	int fd, timer_fd, target, cpu;
	bool inherit;
	struct area data, aux;
} slots[NR_SLOTS];

/* The threads, then the children */
static pid_t tasks[NR_THREADS + NR_CHILDREN];

static void judge(int user, const void *trace, size_t size);
static const char *nth_file(const char *pattern, int n);

/* Closes the old one. */
static bool set_fd(int *kept, int fd)
{
	close(__atomic_exchange_n(kept, fd, __ATOMIC_RELAXED));
	return fd >= 0;
}

static bool do_open(const struct step *step, struct slot *slot)
{
	const char *sink = step->sink ? nth_file(PMU "/sinks/*", step->sink) : NULL;
	union attr event = etm_attr(step->config3);
	struct perf_event_attr *attr = &event.attr;
	FILE *file = sink ? fopen(sink, "r") : NULL;
	unsigned int id = 0;

	/* Its driver may be going. */
	if (file && fscanf(file, "%x", &id) == 1)
		attr->config2 = id;
	if (file)
		fclose(file);

	file = step->flags & OPEN_AUTOFDO ? fopen(PMU "/events/autofdo", "r") : NULL;
	if (file && fscanf(file, "configid=%x", &id) == 1)
		attr->config2 |= (__u64)id << 32;
	if (file)
		fclose(file);

	attr->config = step->config;
	attr->sample_period = 1;
	attr->inherit = !!(step->flags & OPEN_INHERIT);
	attr->disabled = !(step->flags & OPEN_ENABLED);
	attr->pinned = !!(step->flags & OPEN_PINNED);
	attr->freq = !!(step->flags & OPEN_FREQ);
	attr->enable_on_exec = !!(step->flags & OPEN_ON_EXEC);
	attr->remove_on_exec = !!(step->flags & OPEN_OFF_EXEC);
	attr->aux_watermark = step->flags & OPEN_WATERMARK ? 100 : 0;
	attr->exclude_kernel = step->args[0] >= 0;
	event.aux_action = !!(step->flags & OPEN_PAUSED);
	if (step->flags & OPEN_DUMMY) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_DUMMY;
		event.aux_action = 0;
	}

	/* A child that does not exist is 0: this thread. */
	slot->target = step->args[0] < 0 ? -1 : tasks[step->args[0]] ?: gettid();
	slot->cpu = step->args[1];
	slot->inherit = attr->inherit;
	return set_fd(&slot->fd, open_attr(event, slot->target, slot->cpu, -1));
}

/*
 * A timer in the event's group, which pauses or resumes it, or gets it throttled.
 * It gets no ioctl: if it is enabled once its leader has gone, the perf core warns.
 */
static bool do_join(const struct step *step, struct slot *slot)
{
	union attr event = etm_attr(0);

	event.attr.type = PERF_TYPE_SOFTWARE;
	event.attr.config = PERF_COUNT_SW_TASK_CLOCK;
	event.attr.sample_period = 2000000;
	event.attr.disabled = 0;
	event.attr.inherit = slot->inherit;
	event.aux_action = step->args[0];

	return slot->fd >= 0 &&
	       set_fd(&slot->timer_fd, open_attr(event, slot->target, slot->cpu, slot->fd));
}

/* Returns whether there was an old mapping. Its trace is judged first. */
static bool replace(struct area *area, void *start, long pages, int fd, int judged_user)
{
	struct area old;

	pthread_mutex_lock(&area->lock);
	old = *area;
	area->start = start;
	area->pages = pages;
	area->fd = fd;
	pthread_mutex_unlock(&area->lock);

	if (!old.start)
		return false;

	if (judged_user >= 0)
		judge(judged_user, old.start, old.pages * PAGE);
	close(old.fd);
	return !munmap(old.start, old.pages * PAGE);
}

static bool do_map(const struct step *step, struct slot *slot)
{
	int fd = dup(slot->fd);
	void *start = map_pages(fd, 0, 1 + step->args[0], RW);

	if (start)
		replace(&slot->data, start, 1 + step->args[0], fd, -1);
	else
		close(fd);
	return start;
}

/*
 * Only through an event whose data area is mapped. Through one that just borrows
 * a buffer, the perf core takes a reference from 0, and warns.
 */
static bool do_map_aux(const struct step *step, struct slot *slot)
{
	struct perf_event_mmap_page *control;
	long first = 16, pages = step->args[0];
	void *start = NULL;

	pthread_mutex_lock(&slot->data.lock);
	control = slot->data.start;
	if (control) {
		control->aux_offset = first * PAGE;
		control->aux_size = pages * PAGE;
		start = map_pages(slot->data.fd, first, pages, step->args[1] ? RW : PROT_READ);
	}
	pthread_mutex_unlock(&slot->data.lock);

	if (start)
		replace(&slot->aux, start, pages, -1, step->user);
	return start;
}

static bool do_consume(const struct step *step, struct slot *slot)
{
	struct perf_event_mmap_page *control;

	pthread_mutex_lock(&slot->aux.lock);
	if (slot->aux.start)
		judge(step->user, slot->aux.start, slot->aux.pages * PAGE);
	pthread_mutex_unlock(&slot->aux.lock);

	pthread_mutex_lock(&slot->data.lock);
	control = slot->data.start;
	if (control) {
		control->aux_tail = control->aux_head - step->args[0];
		control->data_tail = control->data_head;
	}
	pthread_mutex_unlock(&slot->data.lock);

	return control;
}

static _Noreturn void work_until_killed(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		signed_work(3000);
		usleep(5000);
	}
}

static bool replace_child(int child, pid_t pid)
{
	pid = __atomic_exchange_n(&tasks[NR_THREADS + child], pid, __ATOMIC_RELAXED);

	return pid > 0 && !kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid;
}

static bool do_fork(const struct step *step)
{
	char user[] = { '0' + step->user, 0 };
	pid_t pid = fork();

	if (!pid) {
		pin(0, step->args[1]);
		if (step->kind == STEP_EXEC)
			execl("/proc/self/exe", "random-calls", "-w", user, NULL);
		work_until_killed();
	}

	if (pid > 0)
		replace_child(step->args[0], pid);
	return pid > 0;
}

static bool user_step(const struct step *step)
{
	struct slot *slot = &slots[step->slot];
	long arg = step->args[0];
	__u64 period = 1;

	switch (step->kind) {
	case STEP_OPEN:
		return do_open(step, slot);
	case STEP_JOIN:
		return do_join(step, slot);
	case STEP_MAP:
		return do_map(step, slot);
	case STEP_MAP_AUX:
		return do_map_aux(step, slot);
	case STEP_CONSUME:
		return do_consume(step, slot);
	case STEP_UNMAP:
		return replace(&slot->data, NULL, 0, -1, -1);
	case STEP_UNMAP_AUX:
		return replace(&slot->aux, NULL, 0, -1, step->user);
	case STEP_ENABLE:
		return !ioctl(slot->fd, PERF_EVENT_IOC_ENABLE, arg);
	case STEP_DISABLE:
		return !ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, arg);
	case STEP_REFRESH:
		return !ioctl(slot->fd, PERF_EVENT_IOC_REFRESH, 1);
	case STEP_PERIOD:
		return !ioctl(slot->fd, PERF_EVENT_IOC_PERIOD, &period);
	case STEP_PAUSE:
		return !ioctl(slot->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, arg);
	case STEP_FILTER:
		/* Not through /proc/self, where the perf core takes its locks out of order */
		return !ioctl(slot->fd, PERF_EVENT_IOC_SET_FILTER,
			      "filter 0/0x9000@/opt/tests/bin/random-calls");
	case STEP_SET_OUTPUT:
		return !ioctl(slot->fd, PERF_EVENT_IOC_SET_OUTPUT, arg < 0 ? -1 : slots[arg].fd);
	case STEP_CLOSE:
		return !close(__atomic_exchange_n(&slot->fd, -1, __ATOMIC_RELAXED));
	case STEP_WORK:
	case STEP_EXIT:
		signed_work(arg);
		return true;
	case STEP_SLEEP:
		return !usleep(arg);
	case STEP_MIGRATE:
		return !pin(tasks[arg], step->args[1]);
	case STEP_KILL:
		return replace_child(arg, 0);
	default:
		return do_fork(step);
	}
}

/* The events stay open, for the exit to close. */
static void user_finish(int user)
{
	for (int child = 0; child < NR_CHILDREN; child++)
		replace_child(child, 0);

	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++) {
		ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, 0);
		if (slot->aux.start)
			judge(user, slot->aux.start, slot->aux.pages * PAGE);
	}
}
