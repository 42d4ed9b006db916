// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping an AUX pause or resume away from a trace unit that has been saved
 *
 * A CPU's session is busy from before its trace unit is saved until after that has
 * been restored. What was asked for meanwhile is done on leaving.
 */

#include <linux/cpu_pm.h>
#include <linux/export.h>
#include <linux/percpu.h>

#include "coresight-etm-perf.h"
#include "coresight-etm-perf-session.h"

static DEFINE_PER_CPU(bool, etm_sleep_entered);

/**
 * etm_sleep_around() - call the CPU PM notifier that saves and restores a trace unit
 * @notify: That notifier.
 * @nb: Its block.
 * @cmd: The CPU PM event.
 * @v: The event's data.
 *
 * Notifiers on either side of it would not do. If one further down the chain refuses,
 * the chain is undone from its start, and only as far as that one.
 *
 * Return: What @notify returns.
 */
int etm_sleep_around(notifier_fn_t notify, struct notifier_block *nb, unsigned long cmd, void *v)
{
	struct etm_session *session = this_cpu_ptr(&etm_sessions);
	bool awake = cmd == CPU_PM_EXIT || cmd == CPU_PM_ENTER_FAILED;
	int ret;

	if (cmd == CPU_PM_ENTER)
		this_cpu_write(etm_sleep_entered, etm_session_enter(session));

	ret = notify(nb, cmd, v);

	/* A notifier is not told of its own refusal. */
	if (cmd == CPU_PM_ENTER)
		awake = ret & NOTIFY_STOP_MASK;
	if (awake && this_cpu_xchg(etm_sleep_entered, false))
		etm_session_leave(session);

	return ret;
}
EXPORT_SYMBOL_GPL(etm_sleep_around);
