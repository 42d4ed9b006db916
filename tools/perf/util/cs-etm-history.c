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

#include "cs-etm-code.h"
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
	pid_t tid;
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
	u64 loaded;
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
		life->earlier = task->last;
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

static int add_change(struct cs_etm_history *history)
{
	if (realloc_array_as_needed(history->changes, history->changes_room, history->nr_changes,
				    NULL))
		return -ENOMEM;

	history->changes[history->nr_changes++] = history->tick;
	return 0;
}

static bool differ(struct map *a, struct map *b, u64 address)
{
	return !RC_CHK_EQUAL(map__dso(a), map__dso(b)) ||
	       map__map_ip(a, address) != map__map_ip(b, address);
}

static bool replaces_code(struct cs_etm_space *space, struct map *map)
{
	for (; space; space = space->parent) {
		for (struct cs_etm_mapping *each = space->last; each; each = each->earlier) {
			if (map__start(map) < map__end(each->map) &&
			    map__start(each->map) < map__end(map))
				return !each->loaded && differ(map, each->map, map__start(map));
		}
	}

	return false;
}

static int add_mapping(struct cs_etm_history *history, struct cs_etm_space *space,
		       struct thread *thread)
{
	struct cs_etm_mapping *mapping = zalloc(sizeof(*mapping));
	int err = 0;

	if (!mapping)
		return -ENOMEM;

	mapping->map = maps__find(thread__maps(thread), history->last.start);
	if (!mapping->map) {
		free(mapping);
		return 0;
	}

	mapping->tick = history->tick;
	mapping->tid = history->last.tid;
	mapping->dated = history->last.dated;

	/* An exec maps the program, its interpreter, and then the kernel's own pages. */
	if (!space->started && space->last && !is_special(space->last->map) &&
	    is_special(mapping->map)) {
		space->started = space->last->map;
		space->loaded = history->tick;
		for (struct cs_etm_mapping *each = space->last; each; each = each->earlier)
			each->loaded = true;
	}

	if (replaces_code(space, mapping->map))
		err = add_change(history);

	mapping->earlier = space->last;
	space->last = mapping;
	return err;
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
		err = add_life(history, task, task->last->space, name) ?: add_change(history);

	thread__put(thread);
	return err;
}

static int add_move(struct cs_etm_task *task, u64 tick, int cpu, u32 strays)
{
	if (task->nr_moves && task->moves[task->nr_moves - 1].cpu == cpu)
		return 0;
	if (realloc_array_as_needed(task->moves, task->moves_room, task->nr_moves, NULL))
		return -ENOMEM;

	if (task->nr_moves)
		strays += task->moves[task->nr_moves - 1].strays;
	task->moves[task->nr_moves++] = (struct cs_etm_move) { tick, cpu, strays };
	return 0;
}

static int add_switch(struct cs_etm_history *history, const struct perf_sample *sample, bool out)
{
	struct cs_etm_task *task = cs_etm_history__task(history, sample->pid, sample->tid);

	if (!task)
		return -ENOMEM;
	if (!out)
		return add_move(task, history->tick, sample->cpu,
				!intlist__find(history->traced, sample->cpu));

	/* If it was not seen to come, it may have been there since it was last seen. */
	return add_move(task, task->nr_moves ? task->moves[task->nr_moves - 1].tick : 0,
			sample->cpu, 0) ?: add_move(task, history->tick, -1, 0);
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
	if (realloc_array_as_needed(history->times, history->times_room, history->tick, NULL))
		return -ENOMEM;
	history->times[history->tick] = max(history->times[history->tick - 1],
					    sample->time == (u64)-1 ? 0 : sample->time);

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
		return add_switch(history, sample, misc & PERF_RECORD_MISC_SWITCH_OUT);
	default:
		return 0;
	}

	history->last.type = event->header.type;
	history->last.misc = misc;
	history->last.dated = sample->time && sample->time != (u64)-1;
	return 0;
}

/* The time of a record, or 0 if it is not known */
u64 cs_etm_history__time(const struct cs_etm_history *history, u64 tick)
{
	return tick && tick <= history->tick ? history->times[tick] : 0;
}

static size_t count_up_to(const u64 *sorted, size_t nr, u64 value)
{
	size_t count = 0, middle;

	while (count < nr) {
		middle = (count + nr) / 2;
		if (sorted[middle] <= value)
			count = middle + 1;
		else
			nr = middle;
	}

	return count;
}

/* The last record up to @time */
u64 cs_etm_history__tick(const struct cs_etm_history *history, u64 time)
{
	return count_up_to(history->times + 1, history->tick, time);
}

/* Whether something changed during @span, at a time that is known */
bool cs_etm_history__has_change(const struct cs_etm_history *history, struct cs_etm_span span)
{
	return cs_etm_history__time(history, span.before) &&
	       count_up_to(history->changes, history->nr_changes, span.before) >
	       count_up_to(history->changes, history->nr_changes, span.after);
}

/* The task's last move up to @tick, or else its first */
static size_t find_move(const struct cs_etm_task *task, u64 tick)
{
	size_t i = 0, end = task->nr_moves, middle;

	while (end - i > 1) {
		middle = (i + end) / 2;
		*(task->moves[middle].tick <= tick ? &i : &end) = middle;
	}

	return i;
}

/* Shorten @span to the task's first and last stay on @cpu within it, if any is known. */
void cs_etm_task__narrow(const struct cs_etm_task *task, int cpu, struct cs_etm_span *span)
{
	size_t first = find_move(task, span->after), last = find_move(task, span->before);

	if (!task->nr_moves || task->moves[first].tick > span->before)
		return;

	while (task->moves[first].cpu != cpu) {
		if (first++ == last)
			return;
	}
	while (task->moves[last].cpu != cpu)
		last--;

	/* It may have been anywhere before its first. */
	if (first)
		span->after = max(span->after, task->moves[first].tick);
	if (last + 1 < task->nr_moves)
		span->before = min(span->before, task->moves[last + 1].tick);
}

/* Whether the task may have run on @cpu during @span */
bool cs_etm_task__may_visit(const struct cs_etm_task *task, int cpu, struct cs_etm_span span)
{
	size_t last = find_move(task, span.before);

	/* It may have been anywhere before its first move, if it had been born. */
	if (!task->nr_moves || (task->moves[0].tick > span.after &&
				task->first->begin <= span.before))
		return true;

	for (size_t i = find_move(task, span.after); i <= last; i++) {
		if (task->moves[i].cpu == cpu && task->moves[i].tick <= span.before)
			return true;
	}

	return false;
}

/* Whether the task came to a CPU that is not traced between two ticks */
bool cs_etm_task__strays(const struct cs_etm_task *task, u64 after, u64 before)
{
	return task->nr_moves && task->moves[find_move(task, after)].strays !=
				 task->moves[find_move(task, before)].strays;
}

static void add_candidate(struct cs_etm_mapped *mapped, struct map *map, u64 address)
{
	if (!mapped->map)
		mapped->map = map;
	else if (differ(map, mapped->map, address))
		mapped->doubtful = true;
}

static void stop_at(struct cs_etm_mapped *mapped, u64 address, u64 edge)
{
	if (edge <= address)
		mapped->first = max(mapped->first, edge);
	else
		mapped->last = min(mapped->last, edge - 1);
}

/*
 * Add to @mapped all that @life may have had at @address during @span, and return
 * whether there was any. Thread @tid made none after tick @own. Nothing records that
 * a mapping was removed.
 */
bool cs_etm_life__find(const struct cs_etm_life *life, struct cs_etm_span span, pid_t tid, u64 own,
		       u64 address, struct cs_etm_mapped *mapped)
{
	struct map *undated = NULL;
	bool found = false;

	for (struct cs_etm_space *space = life->space; space; space = space->parent) {
		for (struct cs_etm_mapping *each = space->last; each; each = each->earlier) {
			stop_at(mapped, address, map__start(each->map));
			stop_at(mapped, address, map__end(each->map));
			if (address < map__start(each->map) || address >= map__end(each->map))
				continue;

			if (found && each->loaded)
				return true;

			if (each->tick <= span.before && (each->tid != tid || each->tick <= own)) {
				add_candidate(mapped, each->map, address);
				mapped->tick = mapped->tick ?: each->tick;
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

/* The tick after which a program that has been placed in the trace ran, or 0 */
u64 cs_etm_life__loaded(const struct cs_etm_life *life)
{
	return life->start.block ? life->space->loaded : 0;
}

static bool read_file(struct map *map, struct machine *machine, u64 offset, void *to, ssize_t size)
{
	return dso__data_read_offset(map__dso(map), machine, offset, to, size) == size;
}

#define ELF_FIELD(header, field)	(narrow ? (header).elf32.field : (header).elf64.field)

/* The address at which an exec started, or 0. A file with no symbols has one too. */
u64 cs_etm_life__entry(const struct cs_etm_life *life, struct machine *machine)
{
	struct map *map = life->space->started;
	union { Elf32_Ehdr elf32; Elf64_Ehdr elf64; } file;
	union { Elf32_Phdr elf32; Elf64_Phdr elf64; } segment;
	bool narrow;
	u64 offset;

	if (!map || !cs_etm_code__check(machine, map) ||
	    !read_file(map, machine, 0, &file, sizeof(file)))
		return 0;

	narrow = file.elf32.e_ident[EI_CLASS] == ELFCLASS32;
	for (u64 i = 0; i < ELF_FIELD(file, e_phnum); i++) {
		offset = ELF_FIELD(file, e_phoff) + i * ELF_FIELD(file, e_phentsize);
		if (!read_file(map, machine, offset, &segment, sizeof(segment)))
			break;

		/* Bit 0 stands for Thumb. */
		offset = (ELF_FIELD(file, e_entry) & ~1ULL) - ELF_FIELD(segment, p_vaddr);
		if (ELF_FIELD(segment, p_type) == PT_LOAD && offset < ELF_FIELD(segment, p_filesz))
			return map__unmap_ip(map, ELF_FIELD(segment, p_offset) + offset);
	}

	return 0;
}

/* Whether an exec may have started at @address, if its entry point is not known */
bool cs_etm_life__may_start_at(const struct cs_etm_life *life, u64 address)
{
	struct map *map = life->space->started;

	return map && address >= map__start(map) && address < map__end(map);
}

/* Give each thread the name that the records left it with. */
int cs_etm_history__restore_names(struct cs_etm_history *history)
{
	const struct cs_etm_task *task;
	struct int_node *node;
	struct thread *thread;
	int err = 0;

	intlist__for_each_entry(node, history->tasks) {
		task = node->priv;
		if (!task || !task->last->name[0])
			continue;

		thread = machine__find_thread(history->machine, -1, node->i);
		if (!err && thread && strcmp(task->last->name, thread__comm_str(thread)))
			err = thread__set_comm(thread, task->last->name, 0);
		thread__put(thread);
	}

	return err;
}

int cs_etm_history__init(struct cs_etm_history *history, struct machine *machine)
{
	history->machine = machine;
	INIT_LIST_HEAD(&history->unplaced);
	history->traced = intlist__new(NULL);
	history->tasks = history->traced ? intlist__new(NULL) : NULL;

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

	intlist__delete(history->traced);
	if (!history->tasks)
		return;

	free(history->times);
	free(history->changes);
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
