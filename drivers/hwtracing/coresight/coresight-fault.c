// SPDX-License-Identifier: GPL-2.0
/*
 * Reporting a device that did not do as it was told
 *
 * The cause is often elsewhere: a sink cannot flush while a source upstream is
 * stuck, and a source cannot drain through a closed port. So the report shows
 * every device.
 *
 * A fault is found under raw spinlocks, in the scheduler or in an NMI. There we
 * only read the failing device, which must be powered, and mark the devices and
 * connections that are in use. A work item does the printing, and reads those
 * other devices that it can be sure are powered.
 */

#include <linux/atomic.h>
#include <linux/cleanup.h>
#include <linux/coresight.h>
#include <linux/export.h>
#include <linux/irq_work.h>
#include <linux/pm_runtime.h>
#include <linux/ratelimit.h>
#include <linux/seq_buf.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include "coresight-etm-perf-session.h"
#include "coresight-fault.h"
#include "coresight-graph.h"
#include "coresight-priv.h"
#include "coresight-usage.h"

#define MAX_REGS	6

struct coresight_reading {
	struct coresight_device *csdev;
	u32 values[MAX_REGS];
};

/* Belongs to whoever raises @faults from 0, and then to the work item. */
static struct {
	atomic_t faults;
	unsigned int serial;
	char device[32];
	char what[16];
	char reg[16];
	u32 seen;
	int bit;
	int wanted;
	int cpu;
	/* The device may be gone by the time it is printed: only compare it. */
	struct coresight_reading reading;
} report;

/* A static funnel or replicator has its driver's list, but no registers. */
static const struct coresight_reg *coresight_regs(struct coresight_device *csdev)
{
	return csdev->access.io_mem || csdev->access.read ?
	       coresight_ops(csdev)->state_regs : NULL;
}

static void coresight_take_reading(void *data)
{
	struct coresight_reading *reading = data;
	const struct coresight_reg *regs = coresight_regs(reading->csdev);

	for (int i = 0; regs && i < MAX_REGS && regs[i].name; i++)
		reading->values[i] = coresight_read32(reading->csdev, regs[i].offset);
}

/*
 * Runtime PM does not tell the whole story: a funnel or an ETF may lose power
 * with its cluster, where firmware says nothing of that. So read a device only
 * from a CPU that was tracing through it, which keeps the cluster awake.
 *
 * Returns why it was not read, or NULL.
 */
static const char *coresight_read_if_powered(struct coresight_reading *reading)
{
	struct coresight_device *csdev = reading->csdev;
	int in_use = pm_runtime_get_if_in_use(csdev->dev.parent);
	bool was_enabled = csdev->fault_serial == report.serial;
	int ret = -ENXIO;

	if (!in_use)
		return "not powered";

	if (coresight_is_percpu_source(csdev) && (was_enabled || in_use > 0)) {
		ret = smp_call_function_single(csdev->cpu, coresight_take_reading,
					       reading, true);
	} else if (was_enabled && csdev->fault_cpu >= 0) {
		ret = smp_call_function_single(csdev->fault_cpu, coresight_take_reading,
					       reading, true);
	} else if (was_enabled) {
		coresight_take_reading(reading);
		ret = 0;
	}

	if (in_use > 0)
		pm_runtime_put(csdev->dev.parent);

	return ret ? "not read" : NULL;
}

static void coresight_describe_regs(struct seq_buf *line,
				    struct coresight_device *csdev)
{
	const struct coresight_reg *regs = coresight_regs(csdev);
	struct coresight_reading reading = { .csdev = csdev };
	const char *why_not;

	if (!regs)
		return;

	if (csdev == report.reading.csdev) {
		reading = report.reading;
		seq_buf_puts(line, "; then");
	} else {
		why_not = coresight_read_if_powered(&reading);
		seq_buf_printf(line, "; %s", why_not ?: "now");
		if (why_not)
			return;
	}

	for (int i = 0; i < MAX_REGS && regs[i].name; i++)
		seq_buf_printf(line, " %s=%#x", regs[i].name, reading.values[i]);
}

static void coresight_describe(struct coresight_device *csdev)
{
	struct coresight_connection *conn;
	DECLARE_SEQ_BUF(line, 400);

	seq_buf_puts(&line, csdev->fault_serial == report.serial ?
			    "was in use" : "was idle");
	coresight_describe_regs(&line, csdev);

	for (int i = 0; i < csdev->pdata->nr_inconns; i++) {
		conn = csdev->pdata->in_conns[i];
		if (conn && csdev->type == CORESIGHT_DEV_TYPE_LINK &&
		    csdev->subtype.link_subtype == CORESIGHT_DEV_SUBTYPE_LINK_MERG)
			seq_buf_printf(&line, "; in:%d %s", conn->dest_port,
				       conn->fault_serial == report.serial ?
				       "open" : "closed");
	}

	pr_err("coresight:   %s: %s\n", dev_name(&csdev->dev), seq_buf_str(&line));
}

static void coresight_print_report(void)
{
	struct coresight_device *csdev;

	pr_err("coresight %s: %s on CPU %d: wanted bit %d of %s to be %d, saw %#x\n",
	       report.device, report.what, report.cpu, report.bit, report.reg,
	       report.wanted, report.seen);

	/* The list changes only under this as well, and it covers in_conns. */
	guard(mutex)(&coresight_mutex);
	list_for_each_entry(csdev, &coresight_graph.devices, vertex.link) {
		if (csdev->type != CORESIGHT_DEV_TYPE_HELPER ||
		    csdev == report.reading.csdev)
			coresight_describe(csdev);
	}
}

static void coresight_report_work(struct work_struct *work)
{
	static DEFINE_RATELIMIT_STATE(limit, 10 * HZ, 3);
	bool print = __ratelimit(&limit);
	int faults;

	if (print)
		coresight_print_report();

	faults = atomic_xchg(&report.faults, 0);
	if (print && faults > 1)
		pr_err("coresight: %d more faults followed\n", faults - 1);
}

static DECLARE_WORK(coresight_report, coresight_report_work);

static void coresight_report_kick(struct irq_work *work)
{
	schedule_work(&coresight_report);
}

static DEFINE_IRQ_WORK(coresight_kick, coresight_report_kick);

/**
 * coresight_fault() - report that a status bit is wrong
 * @csdev: The device. It must be powered, and readable from this CPU.
 * @what: What that means, in a word or two.
 * @name: The register's name.
 * @seen: Its value.
 * @bit: The bit.
 * @wanted: The value that the bit should have had.
 *
 * Context: Any, including NMI.
 */
void coresight_fault(struct coresight_device *csdev, const char *what,
		     const char *name, u32 seen, int bit, int wanted)
{
	etm_session_fault();
	if (atomic_fetch_inc(&report.faults))
		return;

	strscpy(report.device, dev_name(&csdev->dev));
	strscpy(report.what, what);
	strscpy(report.reg, name);
	report.seen = seen;
	report.bit = bit;
	report.wanted = wanted;
	report.cpu = raw_smp_processor_id();
	report.reading.csdev = csdev;
	coresight_take_reading(&report.reading);
	csdev->fault_serial = ++report.serial;
	coresight_usage_mark(report.serial);

	irq_work_queue(&coresight_kick);
}
EXPORT_SYMBOL_GPL(coresight_fault);

/**
 * coresight_poll() - coresight_timeout_action(), with a report on failure
 * @csdev: The device.
 * @name: The register's name.
 * @offset: Its offset.
 * @bit: The bit to wait for.
 * @value: The value that it should take.
 * @cb: Called between reads, or NULL.
 *
 * Context: Any, including NMI.
 * Return: 0, or -EAGAIN after TIMEOUT_US.
 */
int coresight_poll(struct coresight_device *csdev, const char *name,
		   u32 offset, int bit, int value, coresight_timeout_cb_t cb)
{
	int ret = coresight_timeout_action(&csdev->access, offset, bit, value, cb);

	if (ret)
		coresight_fault(csdev, "timeout", name,
				coresight_read32(csdev, offset), bit, value);

	return ret;
}
EXPORT_SYMBOL_GPL(coresight_poll);

/**
 * coresight_fault_exit() - finish any report, before the core is unloaded
 *
 * Context: Sleeps.
 */
void coresight_fault_exit(void)
{
	irq_work_sync(&coresight_kick);
	flush_work(&coresight_report);
}
