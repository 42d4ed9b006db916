// SPDX-License-Identifier: GPL-2.0
/* What the kernel says in sysfs about CoreSight's sources and sinks */

#include <api/fs/fs.h>
#include <dirent.h>
#include <limits.h>
#include <linux/compiler.h>
#include <linux/coresight-pmu.h>
#include <linux/kernel.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-sysfs.h"

#define PMU_DIR "bus/event_source/devices/" CORESIGHT_ETM_PMU_NAME

static __printf(1, 2) struct cs_etm_text read_line(const char *fmt, ...)
{
	struct cs_etm_text text = { };
	char path[PATH_MAX], *data;
	va_list args;
	size_t size;

	va_start(args, fmt);
	vscnprintf(path, sizeof(path), fmt, args);
	va_end(args);

	if (!sysfs__read_str(path, &data, &size)) {
		scnprintf(text.s, sizeof(text.s), "%.*s", (int)strcspn(data, "\n"), data);
		free(data);
	}

	return text;
}

struct cs_etm_text cs_etm_sysfs__generation(void)
{
	return read_line("bus/coresight/generation");
}

struct cs_etm_text cs_etm_sysfs__source(int cpu, const char *file)
{
	return read_line(PMU_DIR "/cpu%d/%s", cpu, file);
}

struct cs_etm_text cs_etm_sysfs__device(const char *name, const char *file)
{
	return read_line("bus/coresight/devices/%s/%s", name, file);
}

u32 cs_etm_sysfs__sink_id(const char *name)
{
	return strtoul(read_line(PMU_DIR "/sinks/%s", name).s, NULL, 16);
}

static int list_sinks(struct dirent ***entries)
{
	char path[PATH_MAX];

	scnprintf(path, sizeof(path), "%s/" PMU_DIR "/sinks", sysfs__mountpoint());
	*entries = NULL;

	return scandir(path, entries, NULL, versionsort);
}

/* The names of the sinks that have this ID, or of them all if it is 0 */
static struct cs_etm_text sink_names(u32 id)
{
	struct cs_etm_text text = { };
	struct dirent **entries;
	int count = list_sinks(&entries);
	const char *name;
	size_t len = 0;

	for (int i = 0; i < count; i++) {
		name = entries[i]->d_name;
		if (name[0] != '.' && (!id || cs_etm_sysfs__sink_id(name) == id))
			len += scnprintf(text.s + len, sizeof(text.s) - len, "%s%s",
					 len ? " " : "", name);
		free(entries[i]);
	}
	free(entries);

	return text;
}

struct cs_etm_text cs_etm_sysfs__sinks(void)
{
	return sink_names(0);
}

struct cs_etm_text cs_etm_sysfs__sink_name(u32 id)
{
	return sink_names(id);
}
