/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Showing how far a long decode has come
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_PROGRESS_H__
#define INCLUDE__UTIL_PERF_CS_ETM_PROGRESS_H__

#include <stdbool.h>
#include <stdio.h>

#include "ui/progress.h"

struct itrace_synth_opts;

/**
 * struct cs_etm_progress - a bar in the browser, or else on a line of the terminal
 * @total:	The bytes of trace that are to be decoded.
 * @done:	Those that have been.
 * @ui:		The browser's bar, if its total is set.
 * @terminal:	Where to draw, if anywhere.
 * @next:	The time before which nothing is drawn.
 * @piped:	Another program reads the tool's output.
 * @shared:	The samples may come out on the same terminal.
 * @printed:	One may have done so since the last update.
 * @drawn:	The line has the bar on it.
 */
struct cs_etm_progress {
	u64 total, done;
	struct ui_progress ui;
	FILE *terminal;
	u64 next;
	bool piped, shared, printed, drawn;
};

void cs_etm_progress__start(struct cs_etm_progress *progress, const struct itrace_synth_opts *opts);
void cs_etm_progress__update(struct cs_etm_progress *progress);
void cs_etm_progress__erase(struct cs_etm_progress *progress);
void cs_etm_progress__finish(struct cs_etm_progress *progress);

/* Call this before the tool is given a sample or an error. */
static inline void cs_etm_progress__yield(struct cs_etm_progress *progress)
{
	progress->printed = progress->shared;
	if (progress->shared && progress->drawn)
		cs_etm_progress__erase(progress);
}

#endif
