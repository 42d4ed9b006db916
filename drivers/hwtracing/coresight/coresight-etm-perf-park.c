// SPDX-License-Identifier: GPL-2.0
/*
 * Leaving a path enabled while its task is briefly switched out
 *
 * To claim and program every device, and undo it all, is a quarter of what
 * tracing adds to a context switch. So a path whose task last came back within a
 * tick is parked: its source is disabled and its sink is stopped and empty, but
 * nothing is given up. If the task comes back, only the sink has to be restarted.
 *
 * No event waits for a parked path. It is released by whichever it is in the way
 * of, before its CPU loses power, and after a tick if that CPU is awake.
 */

#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/cpu_pm.h>
#include <linux/cpuhotplug.h>
#include <linux/cpumask.h>
#include <linux/jiffies.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/spinlock.h>
#include <linux/timer.h>

#include "coresight-etm-perf.h"
#include "coresight-etm-perf-session.h"
#include "coresight-priv.h"

static int etm_park_cpuhp;

static bool __etm_park_release(struct etm_park *park)
{
	struct coresight_device *sink = coresight_get_sink(park->path);

	lockdep_assert_held(&park->lock);
	if (!sink)
		return false;

	guard(raw_spinlock)(&sink->perf_lock);
	if (sink->parked != park->path)
		return false;

	sink->parked = NULL;
	coresight_disable_path(park->path);
	return true;
}

static bool etm_park_release(struct etm_park *park)
{
	guard(raw_spinlock_irqsave)(&park->lock);
	return __etm_park_release(park);
}

/* Returns whether any path was parked. No sink's perf_lock may be held. */
static bool etm_park_release_all(void)
{
	bool found = false;
	int cpu;

	for_each_possible_cpu(cpu)
		found |= etm_park_release(per_cpu_ptr(&etm_sessions.park, cpu));

	return found;
}

static int etm_park_take(struct coresight_path *path)
{
	struct coresight_device *sink = coresight_get_sink(path);
	struct coresight_path *parked;
	int ret;

	guard(raw_spinlock)(&sink->perf_lock);
	parked = sink->parked;
	sink->parked = NULL;

	if (parked == path) {
		ret = sink_ops(sink)->restart(path->handle);
		if (ret)
			coresight_disable_path(path);
		return ret;
	}

	if (parked)
		coresight_disable_path(parked);
	return coresight_enable_path(path, CS_MODE_PERF);
}

/**
 * etm_park_enable_path() - coresight_enable_path() for a perf event
 * @park: This CPU's.
 * @path: Its path from this CPU, which may be parked.
 *
 * Context: Interrupts off. Takes the sink's perf_lock.
 * Return: 0, or the error from a device.
 */
int etm_park_enable_path(struct etm_park *park, struct coresight_path *path)
{
	int ret;

	park->came_back_soon = time_is_after_eq_jiffies(park->left);
	if (READ_ONCE(park->path) != path) {
		guard(raw_spinlock)(&park->lock);
		__etm_park_release(park);
		WRITE_ONCE(park->path, path);
		park->came_back_soon = false;
	}

	ret = etm_park_take(path);
	if (ret == -EBUSY && path->claimed && etm_park_release_all())
		ret = etm_park_take(path);

	return ret;
}

/**
 * etm_park_path() - park a path, if that is likely to pay
 * @session: A session that is stopping, and has just collected its trace.
 *
 * Context: Interrupts off, with the sink's perf_lock held.
 * Return: If false, the caller must disable the path.
 */
bool etm_park_path(struct etm_session *session)
{
	struct coresight_device *sink = coresight_get_sink(session->path);
	struct perf_event *event = session->handle.event;
	struct etm_park *park = &session->park;

	lockdep_assert_held(&sink->perf_lock);
	park->left = jiffies;

	/*
	 * A sink with other users has not been stopped. An event whose context
	 * is still active is being disabled, not switched out.
	 */
	if (!park->came_back_soon || !sink_ops(sink)->restart || sink->refcnt != 1 ||
	    !event || session->failed || !event->hw.target || event->ctx->is_active ||
	    (current->flags & PF_EXITING) || !cpu_active(smp_processor_id()))
		return false;

	sink->parked = session->path;
	if (!timer_pending(&park->timer))
		mod_timer(&park->timer, jiffies + 1);

	return true;
}

/**
 * etm_park_forget() - let go of a path that is about to be freed
 * @park: That of the CPU which it starts from.
 * @path: The path. No event can enable it again.
 *
 * Context: Any but NMI.
 */
void etm_park_forget(struct etm_park *park, struct coresight_path *path)
{
	guard(raw_spinlock_irqsave)(&park->lock);
	if (park->path == path) {
		__etm_park_release(park);
		WRITE_ONCE(park->path, NULL);
	}
}

static void etm_park_timer(struct timer_list *timer)
{
	etm_park_release(container_of(timer, struct etm_park, timer));
}

/* A funnel or a CTI may be in the power domain of the CPU or its cluster. */
static int etm_park_pm_notify(struct notifier_block *nb, unsigned long cmd, void *v)
{
	if (cmd == CPU_PM_ENTER)
		etm_park_release(this_cpu_ptr(&etm_sessions.park));

	return NOTIFY_OK;
}

static struct notifier_block etm_park_pm_nb = {
	.notifier_call = etm_park_pm_notify,
};

/* The CPU is no longer active, so it will park nothing more. */
static int etm_park_offline(unsigned int cpu)
{
	struct etm_park *park = per_cpu_ptr(&etm_sessions.park, cpu);

	timer_delete_sync(&park->timer);
	etm_park_release(park);
	return 0;
}

int etm_park_init(void)
{
	struct etm_park *park;
	int cpu, ret;

	for_each_possible_cpu(cpu) {
		park = per_cpu_ptr(&etm_sessions.park, cpu);
		raw_spin_lock_init(&park->lock);
		timer_setup(&park->timer, etm_park_timer, TIMER_PINNED | TIMER_DEFERRABLE);
	}

	etm_park_cpuhp = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN,
						   "arm/coresight-park:online",
						   NULL, etm_park_offline);
	if (etm_park_cpuhp < 0)
		return etm_park_cpuhp;

	ret = cpu_pm_register_notifier(&etm_park_pm_nb);
	if (ret)
		cpuhp_remove_state_nocalls(etm_park_cpuhp);

	return ret;
}

void etm_park_exit(void)
{
	cpu_pm_unregister_notifier(&etm_park_pm_nb);
	cpuhp_remove_state(etm_park_cpuhp);
}
