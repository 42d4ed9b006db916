// SPDX-License-Identifier: GPL-2.0
/*
 * The letters of --itrace that the decoder cannot follow
 *
 * A letter for events that an ETM does not have, such as power events, is no error.
 * To show none of them is the right result.
 */

#include <errno.h>

#include "auxtrace.h"
#include "cs-etm-itrace.h"
#include "debug.h"

static int refuse(char letter, const char *why)
{
	pr_err("cs_etm: --itrace=%c cannot be used: %s\n", letter, why);
	return -EOPNOTSUPP;
}

int cs_etm_itrace__check(const struct itrace_synth_opts *opts)
{
	/* The defaults ask for every kind of event, to get those that there are. */
	if (opts->cycles && !(opts->ptwrites && opts->tlb))
		return refuse('y', "the decoder does not sample by cycles. For cycle counts, record with cycacc and use -F +ipc.");
	if (opts->quick)
		return refuse('q', "the decoder has no quicker way to decode.");
	if (opts->log)
		return refuse('d', "the decoder keeps no log. To list the packets, use -D.");
	if (opts->add_callchain)
		return refuse('G', "the decoder adds nothing to other events. For call chains on its own samples, use g.");
	if (opts->add_last_branch)
		return refuse('L', "the decoder adds nothing to other events. For branch stacks on its own samples, use l.");

	return 0;
}
