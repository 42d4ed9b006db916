// SPDX-License-Identifier: GPL-2.0
/* One write to enable_source starts a trace, and one more undoes everything. */

#include "coresight.h"
#include "../kselftest_harness.h"

/* The nth candidate that sysfs can use; empty if there are too few */
static struct text candidate(const struct cpu *cpu, int n)
{
	struct text list = attr(cpu->source, "reachable_sinks"), found = { };

	for (char *sink = strtok(list.s, " "); sink; sink = strtok(NULL, " ")) {
		if (strcmp(attr(sink, "sink_type").s, "per-cpu") && !n--)
			strcpy(found.s, sink);
	}

	return found;
}

static bool has_trace(const char *sink)
{
	char path[PATH_MAX], data[4096];
	bool found = false;
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/dev/%.255s", sink);
	fd = open(path, O_RDONLY);
	while ((size = read(fd, data, sizeof(data))) > 0) {
		while (size--)
			found |= data[size];
	}
	close(fd);

	return found;
}

FIXTURE(sysfs) {
	struct text activated;
};

FIXTURE_SETUP(sysfs)
{
	if (missing())
		SKIP(return, "%s", missing());
}

FIXTURE_TEARDOWN(sysfs)
{
	for_each_cpu(cpu)
		set_attr(cpu.source, "enable_source", 0);
	if (self->activated.s[0])
		set_attr(self->activated.s, "enable_sink", 0);
}

TEST_F(sysfs, one_write_each_way)
{
	for_each_cpu(cpu) {
		struct text sink = candidate(&cpu, 0);

		ASSERT_EQ(sink.s[0] ? 0 : ENXIO,
			  set_attr(cpu.source, "enable_source", 1));
		if (!sink.s[0])
			continue;

		take_branches();
		EXPECT_ATTR(cpu.source, "active_sink", sink.s);
		EXPECT_ATTR(sink.s, "sink_user", "sysfs");
		EXPECT_ATTR(sink.s, "enable_sink", "0");

		ASSERT_EQ(0, set_attr(cpu.source, "enable_source", 0));
		EXPECT_ATTR(cpu.source, "active_sink", "");
		EXPECT_ATTR(sink.s, "sink_user", "none");
		EXPECT_TRUE(has_trace(sink.s));
	}
}

/* The first to start is the first to stop, and must not take the sink along. */
TEST_F(sysfs, a_sink_outlasts_its_first_source)
{
	struct cpu first = { -1 }, second;
	struct text sink;

	do {
		if (!next_cpu(&first))
			SKIP(return, "no two CPUs share a sink");
		sink = candidate(&first, 0);
		second = first;
	} while (!sink.s[0] || !next_cpu(&second) ||
		 strcmp(sink.s, candidate(&second, 0).s));

	ASSERT_EQ(0, set_attr(first.source, "enable_source", 1));
	ASSERT_EQ(0, set_attr(second.source, "enable_source", 1));
	ASSERT_EQ(0, set_attr(first.source, "enable_source", 0));
	EXPECT_ATTR(sink.s, "sink_user", "sysfs");
	ASSERT_EQ(0, set_attr(second.source, "enable_source", 0));
	EXPECT_ATTR(sink.s, "sink_user", "none");
	EXPECT_TRUE(has_trace(sink.s));
}

TEST_F(sysfs, an_activated_sink_wins)
{
	struct cpu cpu = { -1 };

	do {
		if (!next_cpu(&cpu))
			SKIP(return, "no CPU has two sinks that sysfs can use");
		self->activated = candidate(&cpu, 1);
	} while (!self->activated.s[0]);

	ASSERT_EQ(0, set_attr(self->activated.s, "enable_sink", 1));
	ASSERT_EQ(0, set_attr(cpu.source, "enable_source", 1));
	EXPECT_ATTR(cpu.source, "active_sink", self->activated.s);
	EXPECT_ATTR(cpu.source, "default_sink", cpu.sink);
	ASSERT_EQ(0, set_attr(cpu.source, "enable_source", 0));
	EXPECT_TRUE(has_trace(self->activated.s));
}

TEST_HARNESS_MAIN
