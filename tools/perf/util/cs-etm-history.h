/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names and mappings that each task has had
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_HISTORY_H__
#define INCLUDE__UTIL_PERF_CS_ETM_HISTORY_H__

#include <linux/list.h>
#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "cs-etm.h"

struct cs_etm_space;
struct intlist;
struct machine;
struct map;
struct perf_sample;
union perf_event;

/**
 * struct cs_etm_life - a task between one fork, exec or new name and the next
 * @earlier:	The one before.
 * @later:	The next.
 * @begin:	The tick of its record.
 * @space:	Its mappings, which other lives may share.
 * @name:	The task's name.
 * @unplaced:	On the history's list, if it is an exec whose @start is sought.
 * @entry:	The address at which such an exec started, once it has been read, or 0.
 * @start:	Where in the trace the new program's first instruction is, if known.
 */
struct cs_etm_life {
	struct cs_etm_life *earlier, *later;
	u64 begin;
	struct cs_etm_space *space;
	char name[16];
	struct list_head unplaced;
	u64 entry;
	struct cs_etm_moment start;
};

struct cs_etm_task {
	struct cs_etm_life *first, *last;
	/* The one that was last looked at */
	struct cs_etm_life *recent;
	/* While programs are searched for, the entry point of one that has yet to run */
	u64 unrun_entry;
	/* A leader's list of its other living threads, and their place in it */
	struct list_head threads, sibling;
	/* Each time that it came to a CPU, or left one for CPU -1 */
	struct cs_etm_move {
		u64 tick;
		int cpu;
		/* How often it had then come to a CPU that is not traced */
		u32 strays;
	} *moves;
	size_t nr_moves, moves_room;
	/* Where it last left user space, unless that was by a system call */
	u64 interrupted;
};

struct cs_etm_history {
	struct machine *machine;
	struct intlist *tasks;
	struct cs_etm_space *spaces;
	struct list_head unplaced;
	/* The CPUs that are in the header */
	struct intlist *traced;
	u64 tick;
	/* The time of each tick. A record that has none gets that of the one before. */
	u64 *times;
	size_t times_room;
	/* The ticks at which a mapping replaced another, or a task got a new name */
	u64 *changes;
	size_t nr_changes, changes_room;
	/* Records were lost, so a task may have moved unseen. */
	bool incomplete;
	/* The last record, which the machine has yet to act on */
	struct {
		u32 type;
		u16 misc;
		bool dated;
		pid_t pid, tid, ppid, ptid;
		u64 start;
	} last;
};

/*
 * What is mapped at an address, since @tick. With @doubtful, it is one of several.
 * The same holds for each address from @first to @last.
 */
struct cs_etm_mapped {
	struct map *map;
	u64 tick;
	u64 first, last;
	bool doubtful;
};

int cs_etm_history__init(struct cs_etm_history *history, struct machine *machine);
void cs_etm_history__exit(struct cs_etm_history *history);
int cs_etm_history__note(struct cs_etm_history *history, const union perf_event *event,
			 const struct perf_sample *sample);
int cs_etm_history__catch_up(struct cs_etm_history *history);
int cs_etm_history__restore_names(struct cs_etm_history *history);
u64 cs_etm_history__time(const struct cs_etm_history *history, u64 tick);
u64 cs_etm_history__tick(const struct cs_etm_history *history, u64 time);
bool cs_etm_history__has_change(const struct cs_etm_history *history, struct cs_etm_span span);
struct cs_etm_task *cs_etm_history__task(struct cs_etm_history *history, pid_t pid, pid_t tid);

void cs_etm_task__narrow(const struct cs_etm_task *task, int cpu, struct cs_etm_span *span);
bool cs_etm_task__may_visit(const struct cs_etm_task *task, int cpu, struct cs_etm_span span);
bool cs_etm_task__strays(const struct cs_etm_task *task, u64 after, u64 before);
bool cs_etm_life__find(const struct cs_etm_life *life, struct cs_etm_span span, pid_t tid, u64 own,
		       u64 address, struct cs_etm_mapped *mapped);
u64 cs_etm_life__loaded(const struct cs_etm_life *life);
u64 cs_etm_life__entry(const struct cs_etm_life *life, struct machine *machine);
bool cs_etm_life__may_start_at(const struct cs_etm_life *life, u64 address);

#endif
