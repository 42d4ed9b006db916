/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of random-calls that change the machine, and how to undo them */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>

static const char * const drivers[] = {
	"tmc", "funnel", "replicator", "etm4x", "cti", "catu", "trbe", "etb10",
};

/* The nth match, counting round; NULL if there is none. Each thread has one. */
static const char *nth_file(const char *pattern, int n)
{
	static __thread char path[PATH_MAX];
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return NULL;

	snprintf(path, sizeof(path), "%s", found.gl_pathv[n % found.gl_pathc]);
	globfree(&found);
	return path;
}

static bool write_flag(const char *path, bool on)
{
	int fd = path ? open(path, O_WRONLY) : -1;
	bool done = write(fd, on ? "1" : "0", 1) == 1;

	close(fd);
	return done;
}

static bool read_through(const char *path)
{
	int fd = path ? open(path, O_RDONLY) : -1;
	char bytes[16 * PAGE];

	while (read(fd, bytes, sizeof(bytes)) > 0)
		;
	return !close(fd);
}

static bool for_cpu(const char *format, int cpu, bool on)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), format, cpu);
	return write_flag(path, on);
}

static bool plug(int cpu, bool online)
{
	return for_cpu("/sys/devices/system/cpu/cpu%d/online", cpu, online);
}

static bool trace(int cpu, bool on)
{
	return for_cpu(PMU "/cpu%d/enable_source", cpu, on);
}

/* Not through modprobe, which would take longer than a round */
static bool load(const char *driver, bool on)
{
	char name[PATH_MAX];
	bool done;
	int fd;

	snprintf(name, sizeof(name), "coresight_%s", driver);
	if (!on) {
		/* The CATU's driver needs the TMC's. */
		if (!strcmp(driver, "tmc"))
			load("catu", false);
		return !syscall(SYS_delete_module, name, O_NONBLOCK);
	}

	snprintf(name, sizeof(name), "/sys/module/coresight_%s", driver);
	if (!access(name, F_OK))
		return false;
	if (!strcmp(driver, "catu"))
		load("tmc", true);

	snprintf(name, sizeof(name),
		 "/usr/lib/modules/*/kernel/drivers/hwtracing/coresight/coresight-%s.ko", driver);
	fd = open(nth_file(name, 0), O_RDONLY);
	done = !syscall(SYS_finit_module, fd, "", 0);
	close(fd);
	return done;
}

static bool use_files(const char *pattern, bool (*use)(const char *path))
{
	bool any = false;
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return false;

	for (size_t i = 0; i < found.gl_pathc; i++)
		any |= use(found.gl_pathv[i]);
	globfree(&found);
	return any;
}

static bool root_step(const struct step *step)
{
	long which = step->args[0], on = step->args[1];

	switch (step->kind) {
	case STEP_HOTPLUG:
		return plug(which, on);
	case STEP_RELOAD:
		return load(drivers[which], on);
	case STEP_SOURCE:
		return trace(which, on) && on;
	case STEP_SINK:
		return write_flag(nth_file(DEVICES "/*/enable_sink", which), on);
	case STEP_READ_SINK:
		return read_through(nth_file("/dev/tmc_*", which));
	default:
		return use_files(DEVICES "/*/{active_sink,sink_user,sink_owner}", read_through);
	}
}

static bool clear_flag(const char *path)
{
	return write_flag(path, false);
}

static void root_undo(const struct step *steps)
{
	for (const struct step *step = steps; step < steps + NR_STEPS; step++) {
		if (step->kind == STEP_HOTPLUG)
			plug(step->args[0], true);
	}

	for (const struct step *step = steps; step < steps + NR_STEPS; step++) {
		if (step->kind == STEP_SOURCE)
			trace(step->args[0], false);
		if (step->kind == STEP_SINK)
			use_files(DEVICES "/*/enable_sink", clear_flag);
	}

	for (int i = 0; i < ARRAY_SIZE(drivers); i++)
		load(drivers[i], true);
}
