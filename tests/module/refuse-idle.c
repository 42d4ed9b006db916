// SPDX-License-Identifier: GPL-2.0
/*
 * Refuse to let a CPU lose its power, after CoreSight has saved its state
 *
 * A real driver does that when it has work under way. This one refuses every other time,
 * or an idle CPU would spin.
 */

#include <linux/cpu_pm.h>
#include <linux/module.h>
#include <linux/percpu.h>

static DEFINE_PER_CPU(unsigned int, tries);

static int refuse(struct notifier_block *nb, unsigned long cmd, void *v)
{
	return cmd == CPU_PM_ENTER && this_cpu_inc_return(tries) % 2 ? NOTIFY_BAD : NOTIFY_DONE;
}

static struct notifier_block refuse_nb = {
	.notifier_call	= refuse,
	.priority	= -1,
};

static int __init refuse_idle_init(void)
{
	return cpu_pm_register_notifier(&refuse_nb);
}
module_init(refuse_idle_init);

static void __exit refuse_idle_exit(void)
{
	cpu_pm_unregister_notifier(&refuse_nb);
}
module_exit(refuse_idle_exit);

MODULE_DESCRIPTION("Refuse to let a CPU lose its power");
MODULE_LICENSE("GPL");
