// SPDX-License-Identifier: GPL-2.0
/* An event that could not trace is refused when it is opened, with the cause. */

#include <dirent.h>

#include "coresight.h"
#include "../kselftest_harness.h"

FIXTURE(refused) {
	struct cpu cpu;
	struct text activated;
};

FIXTURE_SETUP(refused)
{
	if (missing())
		SKIP(return, "%s", missing());

	self->cpu.nr = -1;
	next_cpu(&self->cpu);
}

FIXTURE_TEARDOWN(refused)
{
	if (self->activated.s[0]) {
		set_attr(self->cpu.source, "enable_source", 0);
		set_attr(self->activated.s, "enable_sink", 0);
	}
}

static int open_error(int cpu, unsigned int sink)
{
	int fd = open_event(cpu, sink), error = fd < 0 ? errno : 0;

	close(fd);
	return error;
}

TEST_F(refused, an_unknown_sink)
{
	EXPECT_EQ(EIDRM, open_error(self->cpu.nr, 0x1234));
	EXPECT_EQ(EIDRM, open_error(-1, 0x1234));
}

static bool has_word(struct text list, const char *word)
{
	char *each = strtok(list.s, " ");

	while (each && strcmp(each, word))
		each = strtok(NULL, " ");

	return each;
}

TEST_F(refused, just_the_sinks_out_of_reach)
{
	DIR *sinks = opendir(PMU "sinks");
	struct dirent *sink;

	ASSERT_NE(NULL, sinks);
	while ((sink = readdir(sinks))) {
		if (sink->d_name[0] == '.')
			continue;

		for_each_cpu(cpu) {
			bool reachable = has_word(attr(cpu.source, "reachable_sinks"),
						  sink->d_name);

			EXPECT_EQ(reachable ? 0 : ENOLINK,
				  open_error(cpu.nr, sink_id(sink->d_name)));
		}
	}
	closedir(sinks);
}

TEST_F(refused, a_sink_that_sysfs_holds)
{
	struct text list = attr(self->cpu.source, "reachable_sinks");
	char *last = strrchr(list.s, ' ');

	strcpy(self->activated.s, last ? last + 1 : list.s);
	if (!strcmp(attr(self->activated.s, "sink_type").s, "per-cpu"))
		SKIP(return, "sysfs has no sink that it can use");

	ASSERT_EQ(0, set_attr(self->activated.s, "enable_sink", 1));
	ASSERT_EQ(0, set_attr(self->cpu.source, "enable_source", 1));
	EXPECT_EQ(EBUSY, open_error(self->cpu.nr, 0));
	EXPECT_EQ(EBUSY, open_error(-1, sink_id(self->activated.s)));

	ASSERT_EQ(0, set_attr(self->cpu.source, "enable_source", 0));
	EXPECT_EQ(0, open_error(self->cpu.nr, 0));
}

TEST_HARNESS_MAIN
