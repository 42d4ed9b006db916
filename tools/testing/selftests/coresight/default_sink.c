// SPDX-License-Identifier: GPL-2.0
/* The sink that sysfs names for each CPU is the one that perf's trace reaches. */

#include <dirent.h>
#include <stdint.h>

#include "coresight.h"
#include "../kselftest_harness.h"

/* In pages */
#define DATA_SIZE	4
#define AUX_SIZE	64

#define RECORD_AUX_OUTPUT_HW_ID	21

FIXTURE(choice) { };

FIXTURE_SETUP(choice)
{
	if (missing())
		SKIP(return, "%s", missing());
}

FIXTURE_TEARDOWN(choice) { }

static int class_of(const char *sink)
{
	struct text type = attr(sink, "sink_type");

	return !strcmp(type.s, "per-cpu") ? 3 : !strcmp(type.s, "sysmem") ? 2 :
	       !strcmp(type.s, "buffer");
}

TEST_F(choice, files_agree)
{
	for_each_cpu(cpu) {
		struct text reason = attr(cpu.source, "default_sink_reason");
		struct text list = attr(cpu.source, "reachable_sinks");
		char *first = strtok(list.s, " "), *second = strtok(NULL, " ");

		ASSERT_NE(NULL, first);
		EXPECT_STREQ(cpu.sink, first);
		EXPECT_NE(0, class_of(first));
		EXPECT_NE(0, sink_id(first));
		EXPECT_EQ(!second, !strcmp(reason.s, "only"));
		if (!second || !strcmp(reason.s, "firmware"))
			continue;

		if (!strcmp(reason.s, "per-cpu") || !strcmp(reason.s, "class")) {
			EXPECT_GT(class_of(first), class_of(second));
			continue;
		}
		EXPECT_EQ(class_of(first), class_of(second));
	}
}

/* Breadth-first, by the links that sysfs has always had */
static bool connected(const char *from, const char *to)
{
	static char seen[4096][NAME_MAX + 1];
	char path[PATH_MAX], target[PATH_MAX];
	int i, j, count = 1;
	struct dirent *entry;
	DIR *dir;

	strcpy(seen[0], from);
	for (i = 0; i < count && strcmp(seen[i], to); i++) {
		snprintf(path, sizeof(path), DEVICES "%.255s/connections", seen[i]);
		dir = opendir(path);
		while (dir && (entry = readdir(dir)) && count < ARRAY_SIZE(seen)) {
			memset(target, 0, sizeof(target));
			if (strncmp(entry->d_name, "out:", 4) ||
			    readlinkat(dirfd(dir), entry->d_name, target,
				       sizeof(target) - 1) < 0)
				continue;

			strcpy(seen[count], strrchr(target, '/') + 1);
			for (j = 0; strcmp(seen[j], seen[count]); j++)
				;
			count += j == count;
		}
		if (dir)
			closedir(dir);
	}

	return i < count;
}

TEST_F(choice, candidates_are_connected)
{
	for_each_cpu(cpu) {
		struct text list = attr(cpu.source, "reachable_sinks");

		for (char *sink = strtok(list.s, " "); sink; sink = strtok(NULL, " ")) {
			EXPECT_TRUE(connected(cpu.source, sink) ||
				    !strcmp(attr(sink, "sink_type").s, "per-cpu"));
		}
	}
}

static unsigned int reported_sink(struct perf_event_mmap_page *page)
{
	char *data = (char *)page + page->data_offset;
	struct perf_event_header *record;

	for (uint64_t at = 0; at < page->data_head; at += record->size) {
		record = (struct perf_event_header *)(data + at);
		if (record->type == RECORD_AUX_OUTPUT_HW_ID)
			return *(uint64_t *)(record + 1) >> 8;
	}

	return 0;
}

static void expect_trace(struct __test_metadata *_metadata, struct cpu *cpu,
			 int event_cpu)
{
	size_t size = (1 + DATA_SIZE) * getpagesize();
	struct perf_event_mmap_page *page;
	int fd = open_event(event_cpu, 0);
	void *aux;

	ASSERT_GE(fd, 0);
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, page);
	page->aux_offset = size;
	page->aux_size = AUX_SIZE * getpagesize();
	aux = mmap(NULL, page->aux_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, size);
	ASSERT_NE(MAP_FAILED, aux);

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	take_branches();
	EXPECT_ATTR(cpu->source, "active_sink", cpu->sink);
	EXPECT_ATTR(cpu->sink, "sink_user", "perf");
	EXPECT_EQ(getpid(), atoi(attr(cpu->sink, "sink_owner").s));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));

	EXPECT_GT(page->aux_head, 0);
	EXPECT_EQ(sink_id(cpu->sink), reported_sink(page));
	EXPECT_ATTR(cpu->source, "active_sink", "");
	EXPECT_ATTR(cpu->sink, "sink_user", "perf");

	munmap(aux, page->aux_size);
	EXPECT_ATTR(cpu->sink, "sink_user", "none");
	munmap(page, size);
	close(fd);
}

TEST_F(choice, perf_traces_into_it)
{
	struct text before = read_at("/sys/bus/", "coresight", "generation");
	struct text after;

	for_each_cpu(cpu)
		expect_trace(_metadata, &cpu, cpu.nr);

	after = read_at("/sys/bus/", "coresight", "generation");
	EXPECT_STRNE("", before.s);
	EXPECT_STREQ(before.s, after.s);
}

/* On the first CPU, which decides whether a thread's trace is raw or formatted */
TEST_F(choice, a_thread_traces_into_it)
{
	struct cpu cpu = { -1 };

	ASSERT_TRUE(next_cpu(&cpu));
	expect_trace(_metadata, &cpu, -1);
}

TEST_HARNESS_MAIN
