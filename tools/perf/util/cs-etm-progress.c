// SPDX-License-Identifier: GPL-2.0
/*
 * Showing how far a long decode has come
 *
 * perf's own bar is for its browsers. Elsewhere this one is drawn, on a terminal
 * only, and never among the tool's output. A pager, or whatever else reads that
 * output, may use the terminal at any time once it has been given some.
 */

#include <linux/kernel.h>
#include <linux/time64.h>
#include <subcmd/pager.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auxtrace.h"
#include "cs-etm-progress.h"
#include "debug.h"
#include "time-utils.h"
#include "ui/ui.h"

#define TITLE		"Decoding trace"
#define BAR		"##############################"
#define WIDTH		((int)sizeof(BAR) - 1)
#define DELAY		(500 * NSEC_PER_MSEC)
#define INTERVAL	(100 * NSEC_PER_MSEC)

/* @progress->total must have been set. */
void cs_etm_progress__start(struct cs_etm_progress *progress, const struct itrace_synth_opts *opts)
{
	struct stat out, err;

	if (!progress->total)
		return;

	if (use_browser > 0) {
		ui_progress__init_size(&progress->ui, progress->total, TITLE "...");
		return;
	}

	/* With -v, there would be messages among it. */
	if (verbose || fstat(STDOUT_FILENO, &out) || fstat(STDERR_FILENO, &err))
		return;

	/* The pager takes standard error too, if that was a terminal. */
	if (pager_in_use() ? err.st_dev != out.st_dev || err.st_ino != out.st_ino :
			     !isatty(STDERR_FILENO))
		return;

	progress->terminal = fopen("/dev/tty", "we");
	progress->piped = S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode);
	progress->shared = opts->inject ? progress->piped :
			   opts->default_no_sample && (progress->piped || isatty(STDOUT_FILENO));
	progress->next = rdclock() + DELAY;
}

void cs_etm_progress__update(struct cs_etm_progress *progress)
{
	u64 done = min(progress->done, progress->total), now;

	if (progress->ui.total)
		ui_progress__update(&progress->ui, done - progress->ui.curr);
	if (progress->printed && progress->piped)
		cs_etm_progress__finish(progress);
	if (!progress->terminal)
		return;

	now = rdclock();
	if (progress->printed)
		progress->next = now + DELAY;
	progress->printed = false;
	if (now < progress->next)
		return;

	progress->next = now + INTERVAL;

	/* A job in the background leaves the terminal alone. */
	if (tcgetpgrp(fileno(progress->terminal)) != getpgrp())
		return;

	/* The cursor goes back, so that a message is written over the bar. */
	fprintf(progress->terminal, TITLE " [%-*.*s] %3d%%\r", WIDTH,
		(int)(done * WIDTH / progress->total), BAR, (int)(done * 100 / progress->total));
	fflush(progress->terminal);
	progress->drawn = true;
}

void cs_etm_progress__erase(struct cs_etm_progress *progress)
{
	fputs("\033[K", progress->terminal);
	fflush(progress->terminal);
	progress->drawn = false;
}

void cs_etm_progress__finish(struct cs_etm_progress *progress)
{
	if (progress->ui.total)
		ui_progress__finish();
	if (progress->drawn)
		cs_etm_progress__erase(progress);
	if (progress->terminal)
		fclose(progress->terminal);

	*progress = (struct cs_etm_progress) { };
}
