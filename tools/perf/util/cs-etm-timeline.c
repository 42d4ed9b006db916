// SPDX-License-Identifier: GPL-2.0
/*
 * Placing trace among the records of forks, execs and mappings
 *
 * The trace's clock is seldom the kernel's, and may be off. But the trace in an AUX
 * record was made after the sink's previous record, and before its own. A mapping
 * from before that span is certain. If two share an address during it, the code
 * there is in doubt, and is not decoded.
 *
 * An exec can be placed exactly, as the new program starts at an address that its
 * file gives. The blocks around each exec are searched for that address first. The
 * decoder needs no code to do that.
 */

#include <errno.h>
#include <linux/bits.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace.h"
#include "cs-etm-inject.h"
#include "cs-etm-loss.h"
#include "cs-etm-timeline.h"
#include "event.h"
#include "hashmap.h"
#include "intlist.h"
#include "map.h"
#include "maps.h"
#include "sample.h"
#include "thread.h"
#include "util.h"

static int add_block(struct cs_etm_timeline *timeline, struct cs_etm_block block)
{
	if (realloc_array_as_needed(timeline->blocks, timeline->room, timeline->nr_blocks, NULL))
		return -ENOMEM;

	timeline->blocks[timeline->nr_blocks++] = block;
	return 0;
}

/* Call this with every record, before the machine gets it. */
int cs_etm_timeline__note(struct cs_etm_timeline *timeline, const union perf_event *event,
			  const struct perf_sample *sample)
{
	int err = cs_etm_history__note(&timeline->history, event, sample);
	bool lossy = event->header.type == PERF_RECORD_LOST;
	long end;

	if (event->header.type == PERF_RECORD_AUX)
		lossy = cs_etm_loss__of_aux(event->aux.flags, true);
	timeline->losses += lossy;

	if (err || event->header.type != PERF_RECORD_AUX || !event->aux.aux_size)
		return err;

	end = event->aux.aux_offset;
	if (!(event->aux.flags & PERF_AUX_FLAG_OVERWRITE))
		end += event->aux.aux_size;

	err = add_block(timeline, (struct cs_etm_block) {
		.span.before = timeline->history.tick,
		.cpu = sample->cpu,
		.tid = sample->tid,
		.lossy = lossy,
		.losses = timeline->losses,
		.snapshot_size = event->aux.flags & PERF_AUX_FLAG_OVERWRITE ?
				 event->aux.aux_size : 0,
	});

	return err ?: hashmap__append(timeline->by_end, end, (long)timeline->nr_blocks - 1);
}

static struct cs_etm_block *find_block(struct cs_etm_timeline *timeline,
				       const struct auxtrace_buffer *buffer, bool per_thread)
{
	struct cs_etm_block unknown = { .span.before = -1, .cpu = -1 };
	long end = buffer->offset + buffer->size;
	struct hashmap_entry *entry;
	struct cs_etm_block *block;

	hashmap__for_each_key_entry(timeline->by_end, entry, end) {
		block = &timeline->blocks[entry->value];
		if (!block->buffer &&
		    (per_thread ? block->tid == buffer->tid : block->cpu == buffer->cpu.cpu))
			return block;
	}

	/* Nothing says when it was made. */
	unknown.lossy = true;
	unknown.losses = ++timeline->losses;
	if (add_block(timeline, unknown))
		return NULL;

	return &timeline->blocks[timeline->nr_blocks - 1];
}

/* Tell the blocks of a queue where their bytes are. */
int cs_etm_timeline__bind(struct cs_etm_timeline *timeline, struct cs_etm_queue *queue,
			  struct list_head *buffers, unsigned long lane, bool per_thread,
			  bool alone)
{
	struct auxtrace_buffer *buffer;
	struct cs_etm_block *block;

	list_for_each_entry(buffer, buffers, list) {
		block = find_block(timeline, buffer, per_thread);
		if (!block)
			return -ENOMEM;

		/* Map it only while it is read. What was read of a whole file would stay. */
		if (!buffer->mmap_addr && !buffer->data_needs_freeing)
			buffer->data = NULL;

		block->buffer = buffer;
		block->queue = queue;
		block->lane = lane;
		block->alone = alone;
	}

	return 0;
}

bool cs_etm_timeline__has_trace(const struct cs_etm_timeline *timeline)
{
	for (size_t nr = 1; nr < timeline->nr_blocks; nr++) {
		if (timeline->blocks[nr].buffer)
			return true;
	}

	return false;
}

/* Whether a block of frames may have trace with @id. An ID is an odd value at an even place. */
bool cs_etm_block__has_id(struct cs_etm_block *block, int fd, u8 id)
{
	struct auxtrace_buffer buffer = *block->buffer;
	bool seen[UINT8_MAX + 1] = { };
	const u8 *data;

	if (test_bit(0, block->ids))
		return test_bit(id, block->ids);

	/* Leave the error to whoever decodes it. */
	data = auxtrace_buffer__get_data(&buffer, fd);
	if (!data)
		return true;

	for (size_t i = 0; i < buffer.size; i += 2)
		seen[data[i]] = true;

	for (int byte = 1; byte <= UINT8_MAX; byte += 2) {
		if (seen[byte])
			__set_bit(byte >> 1, block->ids);
	}

	__set_bit(0, block->ids);
	auxtrace_buffer__put_data(&buffer);
	return test_bit(id, block->ids);
}

/* When @cpu's part of a block was made. Other CPUs go on while one writes a record. */
struct cs_etm_span cs_etm_timeline__span(const struct cs_etm_timeline *timeline, u32 nr, int cpu)
{
	const struct cs_etm_block *block = &timeline->blocks[nr];
	const struct cs_etm_block *previous = &timeline->blocks[block->previous];
	struct cs_etm_span span = block->span;

	if (block->previous && (block->alone || previous->cpu == cpu))
		span.after = previous->span.before;

	return span;
}

/* Whether a thread may have lost trace between being in block @a and in block @b */
bool cs_etm_timeline__has_loss(const struct cs_etm_timeline *timeline, u32 a, u32 b)
{
	const struct cs_etm_block *first = &timeline->blocks[min(a, b)];
	const struct cs_etm_block *last = &timeline->blocks[max(a, b)];
	u32 before = min(timeline->blocks[first->previous].losses, first->losses - first->lossy);

	/* Within a block, the trace of a CPU is whole. */
	return last->losses - before > (a == b && last->lossy);
}

/*
 * Give the new blocks their spans, up to one in which a program may have started.
 * Returns its number, or 0 when all have been done, or an error.
 */
int cs_etm_timeline__next_to_search(struct cs_etm_timeline *timeline)
{
	struct cs_etm_block *block, *previous;
	struct cs_etm_life *exec;
	struct int_node *lane;

	while (timeline->dated + 1 < timeline->nr_blocks) {
		block = &timeline->blocks[++timeline->dated];
		if (!block->buffer || block->span.before > timeline->history.tick)
			continue;

		lane = intlist__findnew(timeline->lanes, block->lane);
		if (!lane)
			return -ENOMEM;

		block->previous = (size_t)lane->priv;
		previous = &timeline->blocks[block->previous];
		if (previous->previous)
			block->span.after = timeline->blocks[previous->previous].span.before;
		lane->priv = (void *)timeline->dated;

		exec = list_first_entry_or_null(&timeline->history.unplaced, struct cs_etm_life,
						unplaced);
		if (exec && exec->begin < block->span.before)
			return timeline->dated;
	}

	return 0;
}

enum answer { NO, MAYBE, YES };

static enum answer has_begun(const struct cs_etm_timeline *timeline, const struct cs_etm_life *life,
			     struct cs_etm_moment now, struct cs_etm_span span)
{
	struct cs_etm_moment start = life->start;

	if (life->begin > span.before)
		return NO;
	if (start.block && start.block == now.block)
		return now.index >= start.index ? YES : NO;
	if (start.block && now.block &&
	    timeline->blocks[start.block].lane == timeline->blocks[now.block].lane)
		return now.block > start.block ? YES : NO;

	return life->begin <= span.after ? YES : MAYBE;
}

/* Set @view to @thread as it was on @cpu at @moment, which was @when. */
int cs_etm_timeline__view(struct cs_etm_timeline *timeline, struct thread *thread, int cpu,
			  struct cs_etm_moment moment, struct cs_etm_when when,
			  struct cs_etm_view *view)
{
	struct cs_etm_task *task = cs_etm_history__task(&timeline->history, thread__pid(thread),
							thread__tid(thread));
	struct cs_etm_span span = cs_etm_timeline__span(timeline, moment.block, cpu), own;
	struct cs_etm_life *oldest, *newest;
	enum answer begun;

	if (!task)
		return -ENOMEM;

	if (!timeline->history.incomplete)
		cs_etm_task__narrow(task, cpu, &span);

	own = span;
	if (when.span.after <= span.before && when.own >= span.after) {
		span.after = max(span.after, when.span.after);
		span.before = min(span.before, when.span.before);
		own.after = span.after;
		own.before = min(span.before, when.own);
	}

	oldest = task->recent ?: task->first;
	while (oldest->earlier && has_begun(timeline, oldest, moment, own) != YES)
		oldest = oldest->earlier;

	for (newest = oldest; newest->later; newest = newest->later) {
		begun = has_begun(timeline, newest->later, moment, own);
		if (begun == NO)
			break;
		if (begun == YES)
			oldest = newest->later;
	}

	if (oldest != view->oldest || newest != view->newest || when.likely != view->likely ||
	    own.before != view->own || memcmp(&span, &view->span, sizeof(span)))
		*view = (struct cs_etm_view) {
			.oldest = oldest, .newest = newest, .span = span, .likely = when.likely,
			.own = own.before, .tid = thread__tid(thread), .timeline = timeline,
			.number = ++timeline->last_view,
		};
	view->task = task;
	view->moment = moment;
	task->recent = oldest;

	return 0;
}

#define for_each_life(life, view) \
	for (life = (view)->oldest; life != (view)->newest->later; life = life->later)

/* The thread came to user code at @address, and @ran it or not. Did a program start? */
void cs_etm_view__search(struct cs_etm_view *view, struct machine *machine, u64 address, bool ran)
{
	struct cs_etm_life *life;

	/* A program is entered from the kernel, so it comes first after a context. */
	if (!memcmp(&view->searched, &view->moment, sizeof(view->moment)))
		return;
	view->searched = view->moment;

	/* To come back after a fault there is not to start the next. */
	if (address == view->task->unrun_entry) {
		view->task->unrun_entry = ran ? 0 : address;
		return;
	}
	view->task->unrun_entry = 0;

	for_each_life(life, view) {
		if (list_empty(&life->unplaced))
			continue;

		life->entry = life->entry ?: cs_etm_life__entry(life, machine);
		if (address == life->entry) {
			life->start = view->moment;
			view->task->unrun_entry = ran ? 0 : address;
			list_del_init(&life->unplaced);
			return;
		}

		/* Its start was not traced. */
		if (life->begin <= view->span.after)
			list_del_init(&life->unplaced);
		else if (!life->entry && cs_etm_life__may_start_at(life, address))
			return;
	}
}

static struct cs_etm_page *find_page(struct cs_etm_view *view, u64 address)
{
	struct cs_etm_page *page;
	struct cs_etm_life *life;

	for (page = view->pages; page < view->pages + CS_ETM_VIEW_PAGES && page->life; page++) {
		if (address >= page->mapped.first && address <= page->mapped.last)
			return page;
	}

	page = &view->pages[view->pages_found++ % CS_ETM_VIEW_PAGES];
	*page = (struct cs_etm_page) {
		.mapped.first = (s64)address < 0 ? BIT_ULL(63) : 0,
		.mapped.last = (s64)address < 0 ? -1ULL : BIT_ULL(63) - 1,
		.life = view->oldest,
	};
	for_each_life(life, view) {
		if ((s64)address >= 0 && !cs_etm_life__find(life, view->span, view->tid, view->own,
							    address, &page->mapped) &&
		    page->mapped.map)
			continue;

		/* A life that is only a new name cannot be told by its code. */
		if (life->space != page->life->space || life->begin <= view->likely)
			page->life = life;
	}

	return page;
}

/* What was at a user address */
struct cs_etm_mapped cs_etm_view__find(struct cs_etm_view *view, u64 address)
{
	if (!view->oldest)
		return (struct cs_etm_mapped) { .first = address, .last = address };

	return find_page(view, address)->mapped;
}

/*
 * perf's tools look a sample up in its thread. So give @thread back the name that
 * it had, and the mapping at @address. With @inject, write records of them too.
 */
int cs_etm_view__show(struct cs_etm_view *view, struct thread *thread, u64 address,
		      struct perf_session *inject)
{
	struct cs_etm_page *page;
	struct map *now, *then;
	int err = 0;

	if (!view->oldest)
		return 0;

	page = find_page(view, address);
	if (page->shown == thread && page->shows == view->timeline->shows)
		return 0;

	if (page->life->name[0] && strcmp(page->life->name, thread__comm_str(thread))) {
		view->timeline->shows++;
		err = inject ? cs_etm_inject__name(inject, thread, page->life->name) : 0;
		err = err ?: thread__set_comm(thread, page->life->name, 0);
	}

	if (err)
		return err;

	then = page->mapped.map;
	now = then ? maps__find(thread__maps(thread), address) : NULL;
	if (then && (!now || !RC_CHK_EQUAL(map__dso(now), map__dso(then)) ||
		     map__map_ip(now, address) != map__map_ip(then, address))) {
		view->timeline->shows++;
		err = inject ? cs_etm_inject__map(inject, thread, then) : 0;
		err = err ?: maps__fixup_overlap_and_insert(thread__maps(thread), then);
	} else if (!then || (map__start(now) <= page->mapped.first &&
			     map__end(now) > page->mapped.last)) {
		page->shown = thread;
		page->shows = view->timeline->shows;
	}

	map__put(now);
	return err;
}

/*
 * Move @time, which may be out by @error, to when the thread had its name, and the
 * mapping at @address.
 */
u64 cs_etm_view__limit(struct cs_etm_view *view, const struct cs_etm_history *history,
		       u64 address, u64 time, u64 error)
{
	struct cs_etm_page *page;
	u64 begin, end = 0;

	if (!view->oldest)
		return time;

	page = find_page(view, address);
	begin = max(page->life->begin, page->mapped.tick);
	if (page->life->later && page->life->later->begin > view->span.after)
		end = cs_etm_history__time(history, page->life->later->begin);

	/* The kernel goes on with an exec after its record, and that is still the old life. */
	if (end && time >= end && ((s64)address >= 0 || time - end < error))
		time = end - 1;
	if (begin <= view->span.before)
		time = max(time, cs_etm_history__time(history, begin));

	return time;
}

static size_t hash_end(long end, void *ctx __maybe_unused)
{
	return end;
}

static bool same_end(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

int cs_etm_timeline__init(struct cs_etm_timeline *timeline, struct machine *machine)
{
	struct hashmap *by_end = hashmap__new(hash_end, same_end, NULL);

	if (IS_ERR(by_end))
		return PTR_ERR(by_end);

	timeline->by_end = by_end;
	timeline->lanes = intlist__new(NULL);
	if (!timeline->lanes)
		return -ENOMEM;

	return cs_etm_history__init(&timeline->history, machine) ?:
	       add_block(timeline, (struct cs_etm_block) { .span.before = -1 });
}

void cs_etm_timeline__exit(struct cs_etm_timeline *timeline)
{
	cs_etm_history__exit(&timeline->history);
	hashmap__free(timeline->by_end);
	intlist__delete(timeline->lanes);
	free(timeline->blocks);
}
