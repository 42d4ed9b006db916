// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding the streams ahead of their samples, on all cores
 *
 * A stream's packets are handed over in batches. The main thread alone makes samples of
 * them, in the order that it would with no help, and decodes too when it has to wait.
 *
 * Little of perf is safe for threads, so one lock protects all of it. The main thread
 * holds that while it makes samples, and gives way between two packets. The quick decoder
 * seldom needs it, as it mostly uses only its own stream and what no longer changes.
 * Another lock is for what is here. No thread has both.
 */

#include <errno.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/zalloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-ahead.h"
#include "cs-etm-run.h"
#include "mutex.h"

/* More would only wait for the lock. */
#define MAX_HELPERS	7
/* The batches that the streams may be ahead by, between them. Each has at least two. */
#define MAX_BATCHES	48
/* perf's lock mostly comes free in less time than a thread takes to sleep and wake. */
#define TRIES		200

struct batch {
	struct list_head node;
	struct cs_etm_packet_queue queue;
};

/**
 * struct stream - how far one has been decoded
 * @batches:	The one whose samples are being made, if @taken, and then those that wait.
 * @nr_batches:	How many there are.
 * @taken:	See @batches.
 * @busy:	A thread is decoding it.
 * @more:	1 until it ends, and then 0 or an error.
 * @time:	That of its last packet.
 */
struct stream {
	struct list_head batches;
	unsigned int nr_batches;
	bool taken, busy;
	int more;
	u64 time;
};

struct cs_etm_ahead {
	/* For all of perf that is not here */
	struct mutex perf_lock;
	/* Held by the thread that is next to have that, which sets @wanted meanwhile */
	struct mutex turn;
	bool wanted;
	/* For what follows */
	struct mutex lock;
	/* A batch has been made or used, or a helper has started or is to stop. */
	struct cond changed;
	cs_etm_fill_t fill;
	void *context;
	struct list_head spares;
	pthread_t helpers[MAX_HELPERS];
	unsigned int nr_helpers, nr_started, nr_streams;
	bool running, stopping;
	struct stream streams[];
};

/* Move the packets that have their times to a batch. */
static int hand_over(struct cs_etm_packet_queue *from, struct cs_etm_packet_queue *to)
{
	struct cs_etm_range *spare = to->ranges ?: calloc(CS_ETM_QUEUE_RANGES, sizeof(*spare));
	u32 nr = from->packet_count - from->undated;

	if (!spare)
		return -ENOMEM;

	to->head = 0;
	to->packet_count = nr;
	to->ranges = from->ranges;
	for (u32 i = 0; i < nr; i++)
		*cs_etm_run__packet(to, i) = *cs_etm_run__packet(from, i);

	from->head = (from->head + nr) % CS_ETM_PACKET_MAX_BUFFER;
	from->packet_count -= nr;
	cs_etm_run__move(from, spare);
	return 0;
}

static void NO_THREAD_SAFETY_ANALYSIS decode(struct cs_etm_ahead *ahead, struct stream *stream)
{
	struct batch *batch = list_first_entry_or_null(&ahead->spares, struct batch, node);
	struct cs_etm_packet_queue *queue;
	int more;

	if (batch)
		list_del(&batch->node);
	else
		batch = zalloc(sizeof(*batch));
	if (!batch) {
		stream->more = -ENOMEM;
		cond_broadcast(&ahead->changed);
		return;
	}

	stream->busy = true;
	mutex_unlock(&ahead->lock);
	batch->queue.packet_count = 0;
	more = ahead->fill(ahead->context, stream - ahead->streams, &queue);
	if (more >= 0)
		more = hand_over(queue, &batch->queue) ?: more;
	mutex_lock(&ahead->lock);

	if (batch->queue.packet_count) {
		queue = &batch->queue;
		stream->time = cs_etm_run__packet(queue, queue->packet_count - 1)->end;
		list_add_tail(&batch->node, &stream->batches);
		stream->nr_batches++;
	} else {
		list_add(&batch->node, &ahead->spares);
	}

	stream->more = more;
	stream->busy = false;
	cond_broadcast(&ahead->changed);
}

/* Decode the stream that will be needed first, or else wait for a change. */
static void NO_THREAD_SAFETY_ANALYSIS work(struct cs_etm_ahead *ahead)
{
	unsigned int limit = max(MAX_BATCHES / ahead->nr_streams, 2U);
	struct stream *first = NULL;

	for (struct stream *each = ahead->streams; each < ahead->streams + ahead->nr_streams;
	     each++) {
		if (each->more > 0 && !each->busy && each->nr_batches < limit &&
		    (!first || each->time < first->time))
			first = each;
	}

	if (first && ahead->running)
		decode(ahead, first);
	else
		cond_wait(&ahead->changed, &ahead->lock);
}

static void *help(void *arg)
{
	struct cs_etm_ahead *ahead = arg;

	/* perf enters a container to read its files, which takes a root of the thread's own. */
	unshare(CLONE_FS);

	mutex_lock(&ahead->lock);
	ahead->nr_started++;
	cond_broadcast(&ahead->changed);
	while (!ahead->stopping)
		work(ahead);
	mutex_unlock(&ahead->lock);

	return NULL;
}

/*
 * Have done with a stream's last batch, and set @queue to its next. Returns 1 if there
 * is one, 0 at the stream's end, or an error. perf's lock is let go meanwhile.
 */
int cs_etm_ahead__next(struct cs_etm_ahead *ahead, unsigned int nr,
		       struct cs_etm_packet_queue **queue)
{
	struct stream *stream = &ahead->streams[nr];
	int ret = 1;

	cs_etm_ahead__hold(ahead, false);
	mutex_lock(&ahead->lock);
	if (stream->taken) {
		list_move(stream->batches.next, &ahead->spares);
		stream->nr_batches--;
	}
	ahead->running = true;
	cond_broadcast(&ahead->changed);

	while (!stream->nr_batches && stream->more > 0) {
		if (stream->busy)
			work(ahead);
		else
			decode(ahead, stream);
	}

	stream->taken = stream->nr_batches;
	if (stream->taken)
		*queue = &list_first_entry(&stream->batches, struct batch, node)->queue;
	else
		ret = stream->more;
	mutex_unlock(&ahead->lock);
	cs_etm_ahead__hold(ahead, true);

	return ret;
}

static void NO_THREAD_SAFETY_ANALYSIS lock_soon(struct mutex *mutex)
{
	for (int i = 0; i < TRIES; i++) {
		if (mutex_trylock(mutex))
			return;
		sched_yield();
	}

	mutex_lock(mutex);
}

/* Take perf's lock or let it go. With no helpers, or no @ahead, there is no need. */
void NO_THREAD_SAFETY_ANALYSIS cs_etm_ahead__hold(struct cs_etm_ahead *ahead, bool hold)
{
	if (!ahead || !ahead->nr_helpers)
		return;

	if (!hold) {
		mutex_unlock(&ahead->perf_lock);
		return;
	}

	lock_soon(&ahead->turn);
	WRITE_ONCE(ahead->wanted, true);
	lock_soon(&ahead->perf_lock);
	WRITE_ONCE(ahead->wanted, false);
	mutex_unlock(&ahead->turn);
}

/* If a thread is waiting for perf's lock, lend it. */
void cs_etm_ahead__give_way(struct cs_etm_ahead *ahead)
{
	if (READ_ONCE(ahead->wanted)) {
		cs_etm_ahead__hold(ahead, false);
		cs_etm_ahead__hold(ahead, true);
	}
}

/* Returns with perf's lock. No stream is decoded before the first is asked for. */
struct cs_etm_ahead *cs_etm_ahead__start(unsigned int nr_streams, cs_etm_fill_t fill, void *context)
{
	struct cs_etm_ahead *ahead = zalloc(sizeof(*ahead) + nr_streams * sizeof(struct stream));
	unsigned int wanted = min_t(unsigned int, nr_streams, MAX_HELPERS);
	sigset_t all, before;
	cpu_set_t cpus;

	if (!ahead)
		return NULL;

	mutex_init(&ahead->perf_lock);
	mutex_init(&ahead->turn);
	mutex_init(&ahead->lock);
	cond_init(&ahead->changed);
	INIT_LIST_HEAD(&ahead->spares);
	ahead->fill = fill;
	ahead->context = context;
	ahead->nr_streams = nr_streams;
	for (unsigned int i = 0; i < nr_streams; i++) {
		INIT_LIST_HEAD(&ahead->streams[i].batches);
		ahead->streams[i].more = 1;
	}

	/* This fails only if there are very many. */
	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = min(wanted, CPU_COUNT(&cpus) - 1U);

	/* The tool's handlers expect to run on its own thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	mutex_lock(&ahead->lock);
	while (ahead->nr_helpers < wanted &&
	       !pthread_create(&ahead->helpers[ahead->nr_helpers], NULL, help, ahead))
		ahead->nr_helpers++;
	while (ahead->nr_started < ahead->nr_helpers)
		cond_wait(&ahead->changed, &ahead->lock);
	mutex_unlock(&ahead->lock);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	cs_etm_ahead__hold(ahead, true);
	return ahead;
}

/* Wait for the helpers, and free all. */
void cs_etm_ahead__stop(struct cs_etm_ahead *ahead)
{
	struct batch *batch, *next;

	cs_etm_ahead__hold(ahead, false);
	mutex_lock(&ahead->lock);
	ahead->stopping = true;
	cond_broadcast(&ahead->changed);
	mutex_unlock(&ahead->lock);
	for (unsigned int i = 0; i < ahead->nr_helpers; i++)
		pthread_join(ahead->helpers[i], NULL);

	for (unsigned int i = 0; i < ahead->nr_streams; i++)
		list_splice(&ahead->streams[i].batches, &ahead->spares);
	list_for_each_entry_safe(batch, next, &ahead->spares, node) {
		free(batch->queue.ranges);
		free(batch);
	}

	cond_destroy(&ahead->changed);
	mutex_destroy(&ahead->lock);
	mutex_destroy(&ahead->turn);
	mutex_destroy(&ahead->perf_lock);
	free(ahead);
}
