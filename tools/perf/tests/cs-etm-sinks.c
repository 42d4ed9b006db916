// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "tests.h"
#include "util/cs-etm-sinks.h"
#include "util/debug.h"

/* Two CPUs, of one parameter and of none, written out from the documentation */
static const u64 sample[] = {
	2, 10ULL << 32 | 2, 0,
	0x4040404040404040, 0, 10, 0x28000ea1,
	0x4b4e495301000009, 0x04010000aabbccdd, 0x60001,
	0x00010102aabbccdd, 0x400000, 0x307274655f636d74, 0, 0, 0,
	0x4040404040404040, 5, 2,
	0x4b4e495301000002, 0x8003ffff00000000,
};

enum { NR_CPUS_AT = 1, NR_PARAMS_AT = 5, TAG_AT = 7, SINK_AT, TABLE_AT, LAST_TAG_AT = 19 };

static int test__read(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct cs_etm_sinks sinks;
	struct cs_etm_cpu_sink *cpu;

	TEST_ASSERT_EQUAL("decode", cs_etm_sinks__decode(&sinks, sample, ARRAY_SIZE(sample)), 0);
	TEST_ASSERT_EQUAL("CPUs", sinks.nr_cpus, 2);
	TEST_ASSERT_EQUAL("sinks", sinks.nr_sinks, 1);

	cpu = cs_etm_sinks__cpu(&sinks, 0);
	TEST_ASSERT_VAL("CPU 0", cpu->id == 0xaabbccdd && cpu->index == 0 &&
			cpu->choice == CS_ETM_CHOICE_DEFAULT && cpu->reason == CS_ETM_REASON_CLASS);
	cpu = cs_etm_sinks__cpu(&sinks, 5);
	TEST_ASSERT_VAL("CPU 5", cpu->choice == CS_ETM_CHOICE_LEFT_OUT &&
			cpu->reason == CS_ETM_REASON_NO_SINK);
	TEST_ASSERT_VAL("name", !strcmp(cs_etm_sinks__name(&sinks, 0xaabbccdd), "tmc_etr0"));
	TEST_ASSERT_VAL("entry", sinks.table->type == CS_ETM_SINK_SYSMEM &&
			sinks.table->mode == CS_ETM_MODE_CIRCULAR &&
			sinks.table->flags == CS_ETM_SINK_SIZE_REQUESTED &&
			sinks.table->size == 4 << 20);

	cs_etm_sinks__exit(&sinks);
	return TEST_OK;
}

static int test__write(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct cs_etm_sinks sinks;
	u64 words[9];

	TEST_ASSERT_EQUAL("decode", cs_etm_sinks__decode(&sinks, sample, ARRAY_SIZE(sample)), 0);
	TEST_ASSERT_VAL("size", cs_etm_sinks__fit(&sinks, 11) == 11);
	TEST_ASSERT_VAL("first", cs_etm_sinks__encode(&sinks, 0, words) == 9 &&
			!memcmp(words, &sample[TAG_AT], 9 * sizeof(u64)));
	TEST_ASSERT_VAL("second", cs_etm_sinks__encode(&sinks, 1, words) == 2 &&
			!memcmp(words, &sample[LAST_TAG_AT], 2 * sizeof(u64)));

	TEST_ASSERT_VAL("no room for the table", cs_etm_sinks__fit(&sinks, 10) == 4);
	TEST_ASSERT_VAL("without it", cs_etm_sinks__encode(&sinks, 0, words) == 2 &&
			words[0] == 0x4b4e495301020002 && words[1] == 0x0401ffffaabbccdd);
	TEST_ASSERT_VAL("no room at all", cs_etm_sinks__fit(&sinks, 3) == 0);

	cs_etm_sinks__exit(&sinks);
	return TEST_OK;
}

static int test__altered(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *name;
		int at;
		u64 word;
		int err;
	} rows[] = {
		{ "header version 0", 0, 0, 0 },
		{ "a newer extension", TAG_AT, 0x4b4e49530200ffff, -EPROTONOSUPPORT },
		{ "too many CPUs", NR_CPUS_AT, 3, -EINVAL },
		{ "too many parameters", NR_PARAMS_AT, -1ULL, -EINVAL },
		{ "longer than its block", TAG_AT, 0x4b4e49530100000a, -EINVAL },
		{ "too short", LAST_TAG_AT, 0x4b4e495301000001, -EINVAL },
		{ "too many entries", TABLE_AT, 0x60002, -EINVAL },
		{ "entries of no size", TABLE_AT, 1, -EINVAL },
		{ "an index past the table", SINK_AT, 1ULL << 32, -EINVAL },
	};
	u64 words[ARRAY_SIZE(sample)];
	struct cs_etm_sinks sinks;
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		memcpy(words, sample, sizeof(words));
		words[rows[i].at] = rows[i].word;
		err = cs_etm_sinks__decode(&sinks, words, ARRAY_SIZE(words));
		TEST_ASSERT_EQUAL(rows[i].name, err, rows[i].err);
		TEST_ASSERT_EQUAL(rows[i].name, sinks.nr_cpus + sinks.nr_sinks, 0);
	}

	for (size_t cut = 3; cut < ARRAY_SIZE(sample); cut++)
		TEST_ASSERT_EQUAL("cut short", cs_etm_sinks__decode(&sinks, sample, cut), -EINVAL);

	return TEST_OK;
}

static struct test_case tests__cs_etm_sinks[] = {
	TEST_CASE("Read", read),
	TEST_CASE("Write", write),
	TEST_CASE("Newer and damaged", altered),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_sinks = {
	.desc = "cs_etm sink extension",
	.test_cases = tests__cs_etm_sinks,
};
