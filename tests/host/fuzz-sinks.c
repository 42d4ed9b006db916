// SPDX-License-Identifier: GPL-2.0
/* For libFuzzer: read, print and write again the header's sink extension. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-sinks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t words = size / sizeof(u64), room;
	u64 *priv = malloc(words * sizeof(u64)), *out;
	struct cs_etm_sinks sinks;
	static FILE *null;

	null = null ?: fopen("/dev/null", "w");
	memcpy(priv, data, words * sizeof(u64));

	if (!cs_etm_sinks__decode(&sinks, priv, words) && sinks.nr_cpus) {
		cs_etm_sinks__fprintf(&sinks, null);
		room = cs_etm_sinks__fit(&sinks, words + 1);
		out = malloc(room * sizeof(u64));
		for (int i = 0; room && i < sinks.nr_cpus; i++)
			assert(cs_etm_sinks__encode(&sinks, i, out) <= room);
		free(out);
	}

	cs_etm_sinks__exit(&sinks);
	free(priv);

	return 0;
}
