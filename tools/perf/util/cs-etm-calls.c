// SPDX-License-Identifier: GPL-2.0
/*
 * Following each thread's calls and returns
 *
 * A thread's trace stops at each system call, and goes on in another block or on
 * another CPU. Its stack is kept unless some of its trace may have been lost. A chain
 * may lack its outer frames, but has none that is in doubt.
 */

#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <opencsd/ocsd_if_types.h>
#include <stdlib.h>
#include <string.h>

#include "callchain.h"
#include "cs-etm-calls.h"
#include "cs-etm-stack.h"
#include "dso.h"
#include "event.h"
#include "intlist.h"
#include "machine.h"
#include "map.h"
#include "symbol.h"
#include "thread-stack.h"
#include "thread.h"

#define A64_BR_X30	0xd61f03c0

/* How a thread left its last range. It takes effect when the target is known. */
enum step { GAP, STRAIGHT, CALL, RETURN, JUMP, EXCEPTION, EXCEPTION_RETURN };

struct cs_etm_caller {
	struct cs_etm_stack stack;
	enum step step;
	/* The instruction of that step, and the next */
	u64 from, next;
	/* When it was last seen */
	u32 block;
	u64 tick, overflows;
	struct cs_etm_space *space;
};

struct function {
	const char *name;
	u64 start, end;
};

static struct machine *host(const struct cs_etm_follower *follower)
{
	return follower->calls->timeline->history.machine;
}

static bool in_kernel(const struct cs_etm_follower *follower, u64 address)
{
	return address >= min_t(u64, machine__kernel_start(host(follower)), BIT_ULL(63));
}

static struct function find_function(struct cs_etm_follower *follower, u64 address)
{
	struct map *map = cs_etm_view__find(follower->view, address).map;
	struct symbol *symbol = map ? map__find_symbol(map, map__map_ip(map, address)) : NULL;

	if (!symbol)
		return (struct function) { };

	return (struct function) {
		symbol->name, map__unmap_ip(map, symbol->start), map__unmap_ip(map, symbol->end)
	};
}

static int unwind(struct cs_etm_follower *follower, u64 to)
{
	struct function function = find_function(follower, to);

	return cs_etm_stack__unwind(&follower->caller->stack, to, function.start, function.end);
}

static int go_back(struct cs_etm_follower *follower, u64 to)
{
	struct cs_etm_stack *stack = &follower->caller->stack;
	struct cs_etm_frame *top = cs_etm_stack__top(stack);

	if (top && top->kind == CS_ETM_FRAME_CALL && top->address == to) {
		cs_etm_stack__cut(stack, stack->nr - 1);
		return 0;
	}

	/* A handler returns to code that makes the system call "sigreturn". */
	if (top && top->kind == CS_ETM_FRAME_SIGNAL) {
		top->kind = CS_ETM_FRAME_HANDLED;
		return 0;
	}

	return stack->nr > cs_etm_stack__floor(stack) ? unwind(follower, to) :
							cs_etm_stack__lose(stack);
}

/* The C libraries' longjmp() ends with this. */
static bool jumps_to_link_register(struct cs_etm_follower *follower, u64 from)
{
	struct map *map = cs_etm_view__find(follower->view, from).map;
	__le32 code;

	return map && dso__data_read_offset(map__dso(map), host(follower), map__map_ip(map, from),
					    (u8 *)&code, sizeof(code)) == sizeof(code) &&
	       le32_to_cpu(code) == A64_BR_X30;
}

/* A compiler moves parts of a function to symbols such as "name.cold". */
static bool is_one_function(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return length == strcspn(b, ".") && !strncmp(a, b, length);
}

/* A switch stays in its function, and a tail call goes to the start of another. */
static int jump(struct cs_etm_follower *follower, u64 from, u64 to)
{
	struct function target = find_function(follower, to), source;

	if (target.start == to || (from >= target.start && from < target.end))
		return 0;
	if (jumps_to_link_register(follower, from))
		return unwind(follower, to);

	source = find_function(follower, from);
	if (!target.name || !source.name || is_one_function(source.name, target.name))
		return 0;

	return unwind(follower, to);
}

/* The kernel may restart a system call, or step over an instruction that it has emulated. */
static bool returns_to(const struct cs_etm_frame *frame, u64 to)
{
	return frame->kind != CS_ETM_FRAME_CALL && frame->kind != CS_ETM_FRAME_HOLE &&
	       to + 4 - frame->address <= 8;
}

/* The thread is back in user space, but not where it left. */
static int enter_handler(struct cs_etm_follower *follower, u64 to)
{
	struct cs_etm_stack *stack = &follower->caller->stack;
	struct function function = find_function(follower, to);
	struct cs_etm_frame *frames = stack->frames;
	size_t nr = stack->nr;

	while (nr && (frames[nr - 1].kind == CS_ETM_FRAME_HOLE ||
		      in_kernel(follower, frames[nr - 1].address)))
		nr--;

	cs_etm_stack__cut(stack, nr);
	if (!nr || frames[nr - 1].kind != CS_ETM_FRAME_EXCEPTION)
		return cs_etm_stack__lose(stack);

	if (function.name && function.start != to) {
		cs_etm_stack__clear(stack);
		return 0;
	}

	/* One signal can follow another at once. Or a handler has changed where to go on. */
	if (nr > 1 && frames[nr - 2].kind == CS_ETM_FRAME_HANDLED) {
		cs_etm_stack__cut(stack, --nr);
		if (!function.name)
			return cs_etm_stack__lose(stack);
	}

	frames[nr - 1].kind = CS_ETM_FRAME_SIGNAL;
	return 0;
}

static int resume(struct cs_etm_follower *follower, u64 to, bool after_gap)
{
	struct cs_etm_stack *stack = &follower->caller->stack;
	struct cs_etm_frame *top = cs_etm_stack__top(stack);

	/* The gap was a call, as to code that is filtered out or cannot be read. */
	if (stack->nr > 1 && top->kind == CS_ETM_FRAME_HOLE && top[-1].kind == CS_ETM_FRAME_CALL &&
	    top[-1].address == to && after_gap) {
		cs_etm_stack__cut(stack, stack->nr - 2);
		return 0;
	}

	if (after_gap && in_kernel(follower, to))
		return cs_etm_stack__lose(stack);

	/* The kernel goes on elsewhere after some of its own faults. */
	if (top && top->kind == CS_ETM_FRAME_EXCEPTION && in_kernel(follower, top->address) &&
	    in_kernel(follower, to)) {
		cs_etm_stack__cut(stack, stack->nr - 1);
		return 0;
	}

	for (size_t i = stack->nr; i--;) {
		if (returns_to(&stack->frames[i], to)) {
			cs_etm_stack__cut(stack, i);
			return 0;
		}
	}

	return in_kernel(follower, to) ? cs_etm_stack__lose(stack) : enter_handler(follower, to);
}

/* The last step led to @to. */
static int arrive(struct cs_etm_follower *follower, u64 to)
{
	struct cs_etm_caller *caller = follower->caller;
	struct cs_etm_frame *top = cs_etm_stack__top(&caller->stack);

	/* That was no handler. */
	if (top && top->kind == CS_ETM_FRAME_HANDLED &&
	    (caller->step == CALL || caller->step == RETURN))
		cs_etm_stack__clear(&caller->stack);

	switch (caller->step) {
	case CALL:
		return cs_etm_stack__push(&caller->stack, CS_ETM_FRAME_CALL, caller->next);
	case RETURN:
		return go_back(follower, to);
	case JUMP:
		return jump(follower, caller->from, to);
	case EXCEPTION:
		return in_kernel(follower, to) ? 0 : resume(follower, to, false);
	case EXCEPTION_RETURN:
	case GAP:
		return resume(follower, to, caller->step == GAP);
	case STRAIGHT:
	default:
		return 0;
	}
}

/* The trace stops. The thread may go on untraced, unless it has just entered the kernel. */
static int stop(struct cs_etm_caller *caller)
{
	struct cs_etm_stack *stack = &caller->stack;
	enum step step = caller->step;

	caller->step = GAP;
	if (step == GAP || step == EXCEPTION)
		return 0;

	if (step == CALL && cs_etm_stack__push(stack, CS_ETM_FRAME_CALL, caller->next))
		return -ENOMEM;
	if (step == RETURN && stack->nr > cs_etm_stack__floor(stack))
		cs_etm_stack__cut(stack, stack->nr - 1);

	return cs_etm_stack__lose(stack);
}

static enum step last_step(const struct cs_etm_packet *range)
{
	if (!range->last_instr_taken_branch)
		return STRAIGHT;

	switch (range->last_instr_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return EXCEPTION_RETURN;
	default:
		return range->last_instr_type == OCSD_INSTR_BR_INDIRECT ? JUMP : STRAIGHT;
	}
}

/* Call this with each packet, before its samples are made. */
int cs_etm_calls__follow(struct cs_etm_follower *follower, const struct cs_etm_packet *packet)
{
	struct cs_etm_caller *caller = follower->caller;
	enum cs_etm_sample_type type = packet->sample_type;
	bool was_running = follower->running;
	u64 address = packet->start_addr;
	int err;

	follower->calls->overflows += packet->overflow || packet->damaged;
	if (!caller)
		return 0;

	if (type == CS_ETM_EXCEPTION_RET && was_running)
		caller->step = EXCEPTION_RETURN;

	/* By a second gap in a row, the thread may be running elsewhere. */
	if (type == CS_ETM_DISCONTINUITY && !packet->unreadable) {
		follower->running = false;
		return was_running ? stop(caller) : 0;
	}

	if (type != CS_ETM_RANGE && type != CS_ETM_EXCEPTION && type != CS_ETM_DISCONTINUITY)
		return 0;

	if (address == CS_ETM_INVAL_ADDR)
		address = caller->next;

	follower->running = true;
	err = (was_running ? 0 : stop(caller)) ?: arrive(follower, address);
	if (err)
		return err;

	if (type == CS_ETM_RANGE) {
		caller->step = last_step(packet);
		caller->from = packet->end_addr - packet->last_instr_size;
		caller->next = packet->end_addr;
		return 0;
	}

	if (type == CS_ETM_EXCEPTION) {
		caller->step = EXCEPTION;
		return cs_etm_stack__push(&caller->stack, CS_ETM_FRAME_EXCEPTION, address);
	}

	caller->step = STRAIGHT;
	return stop(caller);
}

/* Call this at each context, when the view shows @thread. Each CPU has an idle task. */
int cs_etm_calls__switch(struct cs_etm_follower *follower, struct thread *thread, int cpu)
{
	struct cs_etm_calls *calls = follower->calls;
	struct cs_etm_view *view = follower->view;
	pid_t tid = thread__tid(thread);
	struct cs_etm_caller *caller;
	struct int_node *node;

	calls->callers = calls->callers ?: intlist__new(NULL);
	node = calls->callers ? intlist__findnew(calls->callers, tid > 0 ? tid : -cpu) : NULL;
	if (node && !node->priv)
		node->priv = zalloc(sizeof(*caller));
	if (!node || !node->priv)
		return -ENOMEM;

	caller = node->priv;
	if (caller->space != view->oldest->space || caller->overflows != calls->overflows ||
	    cs_etm_timeline__has_loss(calls->timeline, caller->block, view->moment.block) ||
	    cs_etm_task__strays(view->task, caller->tick, view->span.before)) {
		cs_etm_stack__clear(&caller->stack);
		caller->step = GAP;
	}

	caller->space = view->oldest->space;
	caller->overflows = calls->overflows;
	caller->block = view->moment.block;
	caller->tick = view->span.after;
	follower->caller = caller;
	return 0;
}

/* Fill @chain, which has room for @size entries, for a sample at @ip. */
void cs_etm_calls__chain(const struct cs_etm_follower *follower, struct ip_callchain *chain,
			 size_t size, u64 ip)
{
	const struct cs_etm_stack *stack = follower->caller ? &follower->caller->stack : NULL;
	size_t left = stack ? stack->nr : 0, floor = stack ? cs_etm_stack__floor(stack) : 0;
	u64 context, last = 0;

	for (chain->nr = 0;; ip = stack->frames[--left].address) {
		context = in_kernel(follower, ip) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		if (chain->nr + (context == last ? 1 : 2) > size)
			return;
		if (context != last)
			chain->ips[chain->nr++] = context;
		chain->ips[chain->nr++] = ip;
		last = context;
		if (left == floor)
			return;
	}
}

/* "perf script" indents by the depth of the thread's own stack. Only that must be right. */
void cs_etm_calls__set_depth(const struct cs_etm_follower *follower, struct thread *thread, int cpu,
			     u64 trace_nr, unsigned int br_stack_sz)
{
	const struct cs_etm_stack *stack = follower->caller ? &follower->caller->stack : NULL;
	size_t depth = stack ? stack->nr - cs_etm_stack__floor(stack) : 0;
	size_t now;

	/* Its branch stack can be made only with it, by a branch that is then dropped. */
	thread_stack__set_trace_nr(thread, cpu, trace_nr);
	if (!thread__ts(thread) && !thread_stack__event(thread, cpu, 0, 0, 0, 0, trace_nr, true,
							br_stack_sz, false))
		thread_stack__flush(thread);

	/* Each of these calls returns to address 2. */
	for (now = thread_stack__depth(thread, cpu); now < depth; now++)
		thread_stack__event(thread, cpu, PERF_IP_FLAG_CALL, 1, 1, 1, trace_nr, true, 0, 0);
	for (; now > depth; now--)
		thread_stack__event(thread, cpu, PERF_IP_FLAG_RETURN, 1, 2, 1, trace_nr, true, 0,
				    0);
}

void cs_etm_calls__tell(const struct cs_etm_follower *follower, struct cs_etm_watcher *watcher,
			struct thread *thread, const struct perf_sample *sample)
{
	if (watcher && follower->caller)
		watcher->branch(watcher, thread, &follower->caller->stack, sample);
}

void cs_etm_calls__exit(struct cs_etm_calls *calls)
{
	struct cs_etm_caller *caller;
	struct int_node *node;

	if (!calls->callers)
		return;

	intlist__for_each_entry(node, calls->callers) {
		caller = node->priv;
		if (caller)
			cs_etm_stack__exit(&caller->stack);
		free(caller);
	}
	intlist__delete(calls->callers);
}
