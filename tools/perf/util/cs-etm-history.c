// SPDX-License-Identifier: GPL-2.0
/*
 * The names and mappings that each task has had
 *
 * Trace is decoded after the other records have been read, when the machine knows
 * only how each task ended. This keeps what came before. It parses no mapping
 * itself: it waits until the machine has acted on a record, and takes the result.
 */

#include <elf.h>
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-history.h"
#include "dso.h"
#include "event.h"
#include "intlist.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "sample.h"
#include "thread.h"
#include "util.h"
#include "vdso.h"

struct cs_etm_mapping {
	struct cs_etm_mapping *earlier;
	struct map *map;
	u64 tick;
	/* If not, it may be older than its place among the records. */
	bool dated;
	/* An exec made it. Its record may cover a hole, which others fill. */
	bool loaded;
};

/* An address space, from the fork or exec that made it */
struct cs_etm_space {
	struct cs_etm_space *next;
	struct cs_etm_mapping *last;
	struct cs_etm_space *parent;
	u64 forked;
	/* The file in which an exec started it, which is the interpreter if there is one */
	struct map *started;
};

static struct cs_etm_space *add_space(struct cs_etm_history *history, struct cs_etm_space *parent)
{
	struct cs_etm_space *space = zalloc(sizeof(*space));

	if (!space)
		return NULL;

	space->parent = parent;
	space->forked = history->tick;
	space->next = history->spaces;
	history->spaces = space;
	return space;
}

/* Until it has had a name or a mapping, a life is only a stand-in, and is used again. */
static int add_life(struct cs_etm_history *history, struct cs_etm_task *task,
		    struct cs_etm_space *space, const char *name)
{
	struct cs_etm_life *life = task->last;

	if (!space)
		return -ENOMEM;

	if (life && life == task->first && !life->space->last && !life->space->parent) {
		list_del_init(&life->unplaced);
	} else {
		life = zalloc(sizeof(*life));
		if (!life)
			return -ENOMEM;
		INIT_LIST_HEAD(&life->unplaced);
		*(task->last ? &task->last->later : &task->first) = life;
		task->last = life;
	}

	life->begin = history->tick;
	life->space = space;
	strlcpy(life->name, name, sizeof(life->name));
	return 0;
}

/* A thread that is new here has the mappings of process @pid. */
struct cs_etm_task *cs_etm_history__task(struct cs_etm_history *history, pid_t pid, pid_t tid)
{
	struct int_node *node = intlist__findnew(history->tasks, tid);
	struct cs_etm_task *task, *leader = NULL;

	if (!node || node->priv)
		return node ? node->priv : NULL;

	if (pid != tid && pid != -1)
		leader = cs_etm_history__task(history, pid, pid);

	task = zalloc(sizeof(*task));
	if (task && add_life(history, task, leader ? leader->last->space :
			     add_space(history, NULL), ""))
		zfree(&task);

	if (task) {
		INIT_LIST_HEAD(&task->threads);
		INIT_LIST_HEAD(&task->sibling);
		if (leader)
			list_add(&task->sibling, &leader->threads);
	}

	node->priv = task;
	return task;
}

static int add_fork(struct cs_etm_history *history, struct cs_etm_task *task, const char *name)
{
	struct cs_etm_task *parent = cs_etm_history__task(history, history->last.ppid,
							  history->last.ptid);

	if (!parent)
		return -ENOMEM;

	return add_life(history, task, history->last.pid == history->last.ppid ?
			parent->last->space : add_space(history, parent->last->space), name);
}

static int add_program(struct cs_etm_history *history, struct cs_etm_task *task,
		       struct cs_etm_space *space, const char *name)
{
	int err = add_life(history, task, space, name);

	if (!err)
		list_add_tail(&task->last->unplaced, &history->unplaced);

	return err;
}

/*
 * A thread that is still there is the one that called exec. It now has the leader's
 * ID, but the trace has its old one until it is next switched in.
 */
static int add_exec(struct cs_etm_history *history, struct cs_etm_task *task, const char *name)
{
	struct cs_etm_space *space = add_space(history, NULL);
	int err = add_program(history, task, space, name);
	struct cs_etm_task *thread, *next;

	list_for_each_entry_safe(thread, next, &task->threads, sibling) {
		err = err ?: add_program(history, thread, space, name);
		list_del_init(&thread->sibling);
	}

	return err;
}

static bool is_special(struct map *map)
{
	struct dso *dso = map__dso(map);

	return !dso || dso__is_vdso(dso) || dso__long_name(dso)[0] == '[';
}

static int add_mapping(struct cs_etm_history *history, struct cs_etm_space *space,
		       struct thread *thread)
{
	struct cs_etm_mapping *mapping = zalloc(sizeof(*mapping));

	if (!mapping)
		return -ENOMEM;

	mapping->map = maps__find(thread__maps(thread), history->last.start);
	if (!mapping->map) {
		free(mapping);
		return 0;
	}

	mapping->tick = history->tick;
	mapping->dated = history->last.dated;

	/* An exec maps the program, its interpreter, and then the kernel's own pages. */
	if (!space->started && space->last && !is_special(space->last->map) &&
	    is_special(mapping->map)) {
		space->started = space->last->map;
		for (struct cs_etm_mapping *each = space->last; each; each = each->earlier)
			each->loaded = true;
	}

	mapping->earlier = space->last;
	space->last = mapping;
	return 0;
}

/* Take in the last record. The machine must have acted on it. */
int cs_etm_history__catch_up(struct cs_etm_history *history)
{
	u32 type = history->last.type;
	struct cs_etm_task *task;
	struct thread *thread;
	const char *name;
	int err;

	if (!type)
		return 0;

	history->last.type = 0;
	thread = machine__find_thread(history->machine, history->last.pid, history->last.tid);
	if (!thread)
		return 0;

	name = thread__comm_set(thread) ? thread__comm_str(thread) : "";
	task = cs_etm_history__task(history, history->last.pid, history->last.tid);
	if (!task)
		err = -ENOMEM;
	else if (type == PERF_RECORD_FORK)
		err = add_fork(history, task, name);
	else if (type != PERF_RECORD_COMM)
		err = add_mapping(history, task->last->space, thread);
	else if (history->last.misc & PERF_RECORD_MISC_COMM_EXEC)
		err = add_exec(history, task, name);
	else
		err = add_life(history, task, task->last->space, name);

	thread__put(thread);
	return err;
}

static int add_move(struct cs_etm_history *history, const struct perf_sample *sample)
{
	struct cs_etm_task *task = cs_etm_history__task(history, sample->pid, sample->tid);

	if (!task)
		return -ENOMEM;
	if (task->nr_moves && task->moves[task->nr_moves - 1].cpu == (int)sample->cpu)
		return 0;
	if (realloc_array_as_needed(task->moves, task->moves_room, task->nr_moves, NULL))
		return -ENOMEM;

	task->moves[task->nr_moves++] = (struct cs_etm_move) { history->tick, sample->cpu };
	return 0;
}

/* Call this with every record, before the machine gets it. */
int cs_etm_history__note(struct cs_etm_history *history, const union perf_event *event,
			 const struct perf_sample *sample)
{
	int err = cs_etm_history__catch_up(history);
	u16 misc = event->header.misc;
	struct int_node *node;

	if (err)
		return err;

	history->tick++;
	switch (event->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
		    (misc & PERF_RECORD_MISC_MMAP_DATA))
			return 0;
		history->last.pid = event->mmap.pid;
		history->last.tid = event->mmap.tid;
		history->last.start = event->mmap.start;
		break;
	case PERF_RECORD_COMM:
		history->last.pid = event->comm.pid;
		history->last.tid = event->comm.tid;
		break;
	case PERF_RECORD_FORK:
		/* perf made it up, for a task that was there already. */
		if (misc & PERF_RECORD_MISC_FORK_EXEC)
			return 0;
		history->last.pid = event->fork.pid;
		history->last.tid = event->fork.tid;
		history->last.ppid = event->fork.ppid;
		history->last.ptid = event->fork.ptid;
		break;
	case PERF_RECORD_EXIT:
		node = intlist__find(history->tasks, (pid_t)event->fork.tid);
		if (node && node->priv)
			list_del_init(&((struct cs_etm_task *)node->priv)->sibling);
		return 0;
	case PERF_RECORD_LOST:
		history->incomplete = true;
		return 0;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if ((int)sample->cpu < 0 || (int)sample->tid <= 0)
			return 0;
		return add_move(history, sample);
	default:
		return 0;
	}

	history->last.type = event->header.type;
	history->last.misc = misc;
	history->last.dated = sample->time && sample->time != (u64)-1;
	return 0;
}

/* Shorten @span to the task's first and last stay on @cpu within it, if any is known. */
void cs_etm_task__narrow(const struct cs_etm_task *task, int cpu, struct cs_etm_span *span)
{
	struct cs_etm_span stays = { span->before, 0 };
	size_t i = 0, end = task->nr_moves, middle;

	while (end - i > 1) {
		middle = (i + end) / 2;
		*(task->moves[middle].tick <= span->after ? &i : &end) = middle;
	}

	/* It may have been anywhere before its first. */
	for (; i < task->nr_moves && task->moves[i].tick <= span->before; i++) {
		if (task->moves[i].cpu != cpu)
			continue;
		stays.after = min(stays.after, i ? task->moves[i].tick : 0);
		stays.before = i + 1 < task->nr_moves ? task->moves[i + 1].tick : span->before;
	}

	if (stays.before) {
		span->after = max(span->after, stays.after);
		span->before = min(span->before, stays.before);
	}
}

static void add_candidate(struct cs_etm_mapped *mapped, struct map *map, u64 address)
{
	if (!mapped->map)
		mapped->map = map;
	else if (!RC_CHK_EQUAL(map__dso(map), map__dso(mapped->map)) ||
		 map__map_ip(map, address) != map__map_ip(mapped->map, address))
		mapped->doubtful = true;
}

/*
 * Add to @mapped all that @life may have had at @address during @span, and return
 * whether there was any. Nothing records that a mapping was removed.
 */
bool cs_etm_life__find(const struct cs_etm_life *life, struct cs_etm_span span, u64 address,
		       struct cs_etm_mapped *mapped)
{
	struct map *undated = NULL;
	bool found = false;

	for (struct cs_etm_space *space = life->space; space; space = space->parent) {
		for (struct cs_etm_mapping *each = space->last; each; each = each->earlier) {
			if (address < map__start(each->map) || address >= map__end(each->map))
				continue;

			if (found && each->loaded)
				return true;

			if (each->tick <= span.before) {
				add_candidate(mapped, each->map, address);
				if (each->tick <= span.after)
					return true;
				found = true;
			} else if (!each->dated) {
				undated = each->map;
			}
		}
		span = (struct cs_etm_span) { space->forked, space->forked };
	}

	if (!found && undated)
		add_candidate(mapped, undated, address);

	return found || undated;
}

/* The address at which an exec started, or 0 */
u64 cs_etm_life__entry(const struct cs_etm_life *life, struct machine *machine)
{
	struct map *map = life->space->started;
	union {
		Elf32_Ehdr elf32;
		Elf64_Ehdr elf64;
	} header;

	if (!map)
		return 0;

	map__load(map);
	if (dso__data_read_offset(map__dso(map), machine, 0, (u8 *)&header, sizeof(header)) !=
	    sizeof(header))
		return 0;

	/* Bit 0 stands for Thumb. */
	return map__objdump_2mem(map, header.elf32.e_ident[EI_CLASS] == ELFCLASS32 ?
				 header.elf32.e_entry & ~1 : header.elf64.e_entry);
}

int cs_etm_history__init(struct cs_etm_history *history, struct machine *machine)
{
	history->machine = machine;
	INIT_LIST_HEAD(&history->unplaced);
	history->tasks = intlist__new(NULL);

	return history->tasks ? 0 : -ENOMEM;
}

static void free_task(struct cs_etm_task *task)
{
	struct cs_etm_life *life;

	while ((life = task->first)) {
		task->first = life->later;
		free(life);
	}
	free(task->moves);
	free(task);
}

static void free_space(struct cs_etm_space *space)
{
	struct cs_etm_mapping *mapping;

	while ((mapping = space->last)) {
		space->last = mapping->earlier;
		map__put(mapping->map);
		free(mapping);
	}
	free(space);
}

void cs_etm_history__exit(struct cs_etm_history *history)
{
	struct cs_etm_space *space;
	struct int_node *node;

	if (!history->tasks)
		return;

	intlist__for_each_entry(node, history->tasks) {
		if (node->priv)
			free_task(node->priv);
	}
	intlist__delete(history->tasks);

	while ((space = history->spaces)) {
		history->spaces = space->next;
		free_space(space);
	}
}
