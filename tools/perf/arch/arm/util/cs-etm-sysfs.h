/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel says in sysfs about CoreSight's sources and sinks
 */

#ifndef INCLUDE__PERF_CS_ETM_SYSFS_H__
#define INCLUDE__PERF_CS_ETM_SYSFS_H__

#include <linux/types.h>
#include <string.h>

/* A string that is returned by value */
struct cs_etm_text {
	char s[1024];
};

#define cs_etm_text__for_each_word(word, rest, text) \
	for (rest = (text).s; (word = strsep(&rest, " ")) && *word;)

/* A file that cannot be read gives an empty string. */
struct cs_etm_text cs_etm_sysfs__generation(void);
struct cs_etm_text cs_etm_sysfs__source(int cpu, const char *file);
struct cs_etm_text cs_etm_sysfs__device(const char *name, const char *file);
struct cs_etm_text cs_etm_sysfs__sinks(void);
struct cs_etm_text cs_etm_sysfs__sink_name(u32 id);
u32 cs_etm_sysfs__sink_id(const char *name);

#endif
