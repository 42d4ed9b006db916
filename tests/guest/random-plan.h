/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of one round of random-calls, which follow from its seed alone
 *
 * Most steps fit the state that the earlier ones aim at, and use the round's
 * favourite CPU, terms and sizes, so that events often end up compatible.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define NR_STEPS	80
#define NR_USERS	3
#define ROOT		2
#define NR_THREADS	4
#define NR_CHILDREN	3
#define NR_SLOTS	4

/* Those on a slot come first, in the order that starts a recording. Root's are last. */
enum kind {
	STEP_OPEN, STEP_MAP, STEP_MAP_AUX, STEP_ENABLE, STEP_JOIN, STEP_DISABLE,
	STEP_REFRESH, STEP_PERIOD, STEP_PAUSE, STEP_FILTER, STEP_SET_OUTPUT,
	STEP_CONSUME, STEP_UNMAP, STEP_UNMAP_AUX, STEP_CLOSE, STEP_WORK, STEP_SLEEP,
	STEP_MIGRATE, STEP_FORK, STEP_EXEC, STEP_KILL, STEP_EXIT, STEP_HOTPLUG,
	STEP_RELOAD, STEP_SOURCE, STEP_SINK, STEP_READ_SINK, STEP_LOOK, NR_KINDS
};

static const struct {
	const char *name;
	int weight;
	const char *args[2];
} kinds[] = {
	[STEP_OPEN] = { "open", 0, { "target", "cpu" } },
	[STEP_MAP] = { "map", 1, { "pages" } },
	[STEP_MAP_AUX] = { "map_aux", 1, { "pages", "writable" } },
	[STEP_ENABLE] = { "enable", 4, { "group" } },
	[STEP_JOIN] = { "join", 3, { "action" } },
	[STEP_DISABLE] = { "disable", 2, { "group" } },
	[STEP_REFRESH] = { "refresh", 1 },
	[STEP_PERIOD] = { "period", 1 },
	[STEP_PAUSE] = { "pause", 1, { "on" } },
	[STEP_FILTER] = { "filter", 1 },
	[STEP_SET_OUTPUT] = { "set_output", 8, { "to" } },
	[STEP_CONSUME] = { "consume", 4, { "back" } },
	[STEP_UNMAP] = { "unmap", 1 },
	[STEP_UNMAP_AUX] = { "unmap_aux", 4 },
	[STEP_CLOSE] = { "close", 1 },
	[STEP_WORK] = { "work", 8, { "calls" } },
	[STEP_SLEEP] = { "sleep", 3, { "us" } },
	[STEP_MIGRATE] = { "migrate", 4, { "target", "cpu" } },
	[STEP_FORK] = { "fork", 4, { "child", "cpu" } },
	[STEP_EXEC] = { "exec", 1, { "child", "cpu" } },
	[STEP_KILL] = { "kill", 1, { "child" } },
	[STEP_EXIT] = { "exit", 3, { "delay" } },
	[STEP_HOTPLUG] = { "hotplug", 2, { "cpu", "online" } },
	[STEP_RELOAD] = { "reload", 4, { "driver", "load" } },
	[STEP_SOURCE] = { "source", 4, { "cpu", "on" } },
	[STEP_SINK] = { "sink", 1, { "sink", "on" } },
	[STEP_READ_SINK] = { "read_sink", 2, { "sink" } },
	[STEP_LOOK] = { "look", 1 },
};

enum {
	OPEN_INHERIT = 1, OPEN_ENABLED = 2, OPEN_PINNED = 4, OPEN_FREQ = 8,
	OPEN_PAUSED = 16, OPEN_ON_EXEC = 32, OPEN_WATERMARK = 64, OPEN_DUMMY = 128,
	OPEN_AUTOFDO = 256, OPEN_OFF_EXEC = 512,
};

struct step {
	enum kind kind;
	int user, thread, slot;
	/* The next step starts with this one, and not after it. */
	bool race;
	long args[2];
	/* For open. Sink 0 is the default. */
	unsigned int flags, sink, config, config3;
};

struct planner {
	unsigned short random[3];
	int nr_cpus, cpu, config3, aux_pages, writable, user;
	/* What each slot needs next to be recording: one of the first four kinds */
	enum kind next[NR_USERS][NR_SLOTS];
	bool mapped[NR_USERS][NR_SLOTS];
	bool inherit, any_cpu;
	/* A kind of step that is frequent, and a slot that borrows if it can */
	enum kind kind;
	int slot;
};

static long below(struct planner *p, long limit)
{
	return nrand48(p->random) % limit;
}

static bool chance(struct planner *p, int percent)
{
	return below(p, 100) < percent;
}

static int any_terms(struct planner *p)
{
	static const int capture[] = {
		0, DRAIN, DRAIN | HOLD, DRAIN | HOLD, ZEROCOPY, DRAIN | ZEROCOPY,
		DRAIN | ZEROCOPY | HOLD
	};
	int terms = capture[below(p, ARRAY_SIZE(capture))];

	/* cc_threshold; then stall, nooverflow and cc_override too */
	if (chance(p, 10))
		terms |= below(p, 0x1000);
	return chance(p, 5) ? terms | below(p, 0x40000) : terms;
}

static int any_size(struct planner *p)
{
	return 1 << below(p, chance(p, 60) ? 3 : 10);
}

static int usual_cpu(struct planner *p)
{
	return chance(p, 90) ? p->cpu : below(p, p->nr_cpus);
}

/* A target is a thread, then a child; for root, -1 is a whole CPU. */
static void plan_open(struct planner *p, struct step *step)
{
	/* preset, timestamp, branch_broadcast, cycacc, contextid, and retstack */
	step->config = chance(p, 40) ? below(p, 1L << 30) & 0x300051ff : 0;
	step->config3 = chance(p, 90) ? p->config3 : any_terms(p);
	step->sink = chance(p, 15) ? 1 + below(p, 8) : 0;
	for (int flag = OPEN_ENABLED; flag <= OPEN_OFF_EXEC; flag *= 2)
		step->flags |= chance(p, 7) ? flag : 0;

	step->args[0] = chance(p, 80) ? step->slot :
					below(p, NR_THREADS + NR_CHILDREN);
	step->args[1] = chance(p, p->any_cpu ? 85 : 10) ? -1 : usual_cpu(p);
	if (step->args[1] >= 0 && chance(p, p->inherit ? 90 : 10))
		step->flags |= OPEN_INHERIT;
	if (step->user == ROOT && chance(p, 30)) {
		step->args[0] = -1;
		step->args[1] = usual_cpu(p);
	}
}

/* An open one that has an AUX area of its own, or has none; failing that, any */
static int fitting_slot(struct planner *p, int user, bool mapped)
{
	int slot, tries = 20;

	do {
		slot = below(p, NR_SLOTS);
	} while (--tries && (p->next[user][slot] < STEP_ENABLE || p->mapped[user][slot] != mapped));

	return slot;
}

static void plan_args(struct planner *p, struct step *step)
{
	long *args = step->args;

	switch (step->kind) {
	case STEP_OPEN:
		return plan_open(p, step);
	case STEP_MAP:
		args[0] = 1 << below(p, 4);
		break;
	case STEP_MAP_AUX:
		args[0] = chance(p, 70) ? p->aux_pages : any_size(p);
		args[1] = chance(p, 85) ? p->writable : !p->writable;
		break;
	case STEP_SET_OUTPUT:
		args[0] = chance(p, 10) ? -1 : fitting_slot(p, step->user, true);
		break;
	case STEP_JOIN:
		args[0] = 2 * below(p, 3);
		break;
	case STEP_CONSUME:
		args[0] = chance(p, 80) ? 0 : below(p, 1L << (2 + below(p, 20)));
		break;
	case STEP_WORK:
	case STEP_SLEEP:
	case STEP_EXIT:
		args[0] = 1 + below(p, 1L << (8 + below(p, 7)));
		break;
	case STEP_MIGRATE:
		args[0] = below(p, NR_THREADS + NR_CHILDREN);
		args[1] = chance(p, 50) ? p->cpu : below(p, p->nr_cpus);
		break;
	case STEP_FORK:
	case STEP_EXEC:
	case STEP_KILL:
		args[0] = below(p, NR_CHILDREN);
		args[1] = usual_cpu(p);
		break;
	case STEP_HOTPLUG:
	case STEP_SOURCE:
		args[0] = below(p, p->nr_cpus);
		args[1] = chance(p, 50);
		break;
	case STEP_RELOAD:
	case STEP_SINK:
	case STEP_READ_SINK:
		args[0] = below(p, 8);
		args[1] = chance(p, 40);
		break;
	default:
		args[0] = chance(p, 30);
	}
}

static enum kind any_kind(struct planner *p, enum kind first, enum kind end)
{
	enum kind kind;

	do {
		kind = first + below(p, end - first);
	} while (below(p, 8) >= kinds[kind].weight);

	return kind;
}

static void plan_step(struct planner *p, struct step *step)
{
	enum kind *next;

	*step = (struct step){
		.user = chance(p, 75) ? p->user : below(p, NR_USERS),
		.thread = below(p, NR_THREADS),
		.slot = below(p, NR_SLOTS),
		.race = chance(p, 25),
	};
	next = &p->next[step->user][step->slot];

	if (step->user == ROOT && chance(p, 60)) {
		step->kind = any_kind(p, STEP_HOTPLUG, NR_KINDS);
	} else if (*next <= STEP_ENABLE && chance(p, 70)) {
		step->kind = (*next)++;
		step->race &= step->kind > STEP_MAP;

		/* It borrows a buffer, in place of mapping one. */
		if (step->kind == STEP_MAP && !p->any_cpu &&
		    chance(p, step->slot == p->slot ? 100 : 20) &&
		    p->mapped[step->user][fitting_slot(p, step->user, true)]) {
			step->kind = STEP_SET_OUTPUT;
			*next = STEP_ENABLE;
		}
	} else {
		step->kind = chance(p, 30) ? p->kind : any_kind(p, STEP_MAP, STEP_HOTPLUG);
		if (step->kind == STEP_CLOSE)
			*next = STEP_OPEN;
		if (step->kind == STEP_UNMAP_AUX && *next > STEP_MAP_AUX)
			*next = STEP_MAP_AUX;
		if (step->kind == STEP_SET_OUTPUT)
			step->slot = fitting_slot(p, step->user, false);
		/* From the thread that a borrower follows */
		if (step->kind == STEP_FORK && chance(p, 70))
			step->thread = fitting_slot(p, step->user, false);
		step->race |= step->kind == STEP_EXIT || step->kind == STEP_WORK;
	}

	if (step->kind == STEP_OPEN || step->kind == STEP_MAP_AUX)
		p->mapped[step->user][step->slot] = step->kind == STEP_MAP_AUX;

	plan_args(p, step);
}

static void plan_round(struct step *steps, unsigned int seed, int nr_cpus)
{
	unsigned int mixed = seed * 2654435761U;
	struct planner p = { { seed, mixed, mixed >> 16 }, nr_cpus };

	p.cpu = below(&p, nr_cpus);
	p.config3 = any_terms(&p);
	p.aux_pages = any_size(&p);
	p.writable = chance(&p, 60);
	p.any_cpu = chance(&p, 35);
	p.inherit = chance(&p, 70);
	p.user = below(&p, ROOT);
	p.kind = chance(&p, 30) ? STEP_SET_OUTPUT : any_kind(&p, STEP_MAP, STEP_HOTPLUG);
	p.slot = below(&p, NR_SLOTS);

	for (int n = 0; n < NR_STEPS; n++) {
		if (chance(&p, 1))
			p.user = !p.user;
		plan_step(&p, &steps[n]);
	}
}

static void print_step(int n, const struct step *step)
{
	static const char * const users[] = { "alice", "bob", "root" };

	printf("%2d %s.%d %s", n, users[step->user], step->thread, kinds[step->kind].name);
	if (step->kind <= STEP_CLOSE)
		printf(" slot=%d", step->slot);
	for (int i = 0; i < 2 && kinds[step->kind].args[i]; i++)
		printf(" %s=%ld", kinds[step->kind].args[i], step->args[i]);
	if (step->kind == STEP_OPEN)
		printf(" flags=%#x sink=%u config=%#x config3=%#x", step->flags, step->sink,
		       step->config, step->config3);
	puts(step->race ? " &" : "");
}
