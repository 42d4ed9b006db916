// SPDX-License-Identifier: GPL-2.0
/*
 * Tests of the graph walker and of the choice of sink
 *
 * A graph is written as chains, such as "c0>l0>R0 c1>l0". Outputs are listed in
 * the order written. "l0>R0?c1" is a connection whose filter-source is c1. The
 * first letter of a name gives the kind of device:
 *
 *   c  a CPU's ETM    s  an STM    l  a link    h  a helper
 *   R  an ETR    F  an ETF    B  an ETB    P  a TPIU    D  a dummy sink
 *   T  the TRBE of the CPU with the same number
 *
 * Firmware tags the devices whose name has a "*".
 */

#include <kunit/test.h>
#include <linux/coresight.h>
#include <linux/fwnode.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/seq_buf.h>
#include <linux/string.h>

#include "coresight-graph.h"
#include "coresight-select.h"

#define MAX_DEVICES	128
#define MAX_OUTPUTS	4

struct fake_device {
	char name[8];
	struct coresight_device csdev;
	struct coresight_platform_data pdata;
	struct coresight_connection *out_conns[MAX_OUTPUTS];
	struct coresight_connection conns[MAX_OUTPUTS];
	struct fwnode_handle fwnode;
	struct fake_graph *graph;
};

struct fake_graph {
	struct kunit *test;
	struct coresight_graph graph;
	struct fake_device *devices[MAX_DEVICES];
	int count;
};

static struct fake_device *to_fake(struct coresight_device *csdev)
{
	return container_of(csdev, struct fake_device, csdev);
}

static struct coresight_device *fake_find(struct fake_graph *g, const char *name)
{
	for (int i = 0; i < g->count; i++) {
		if (!strcmp(g->devices[i]->name, name))
			return &g->devices[i]->csdev;
	}

	return NULL;
}

static struct coresight_device *fake_own_sink(struct coresight_device *source)
{
	struct fake_device *fake = to_fake(source);
	char name[sizeof(fake->name)];

	strscpy(name, fake->name);
	name[0] = 'T';

	return fake->name[0] == 'c' ? fake_find(fake->graph, name) : NULL;
}

static void fake_set_kind(struct coresight_device *csdev, char kind)
{
	static const char sinks[] = {
		[CORESIGHT_DEV_SUBTYPE_SINK_DUMMY] = 'D',
		[CORESIGHT_DEV_SUBTYPE_SINK_PORT] = 'P',
		[CORESIGHT_DEV_SUBTYPE_SINK_BUFFER] = 'B',
		[CORESIGHT_DEV_SUBTYPE_SINK_SYSMEM] = 'R',
		[CORESIGHT_DEV_SUBTYPE_SINK_PERCPU_SYSMEM] = 'T',
	};

	switch (kind) {
	case 'c':
	case 's':
		csdev->type = CORESIGHT_DEV_TYPE_SOURCE;
		csdev->subtype.source_subtype =
			kind == 'c' ? CORESIGHT_DEV_SUBTYPE_SOURCE_PROC :
				      CORESIGHT_DEV_SUBTYPE_SOURCE_SOFTWARE;
		break;
	case 'l':
		csdev->type = CORESIGHT_DEV_TYPE_LINK;
		break;
	case 'h':
		csdev->type = CORESIGHT_DEV_TYPE_HELPER;
		break;
	case 'F':
		csdev->type = CORESIGHT_DEV_TYPE_LINKSINK;
		csdev->subtype.sink_subtype = CORESIGHT_DEV_SUBTYPE_SINK_BUFFER;
		break;
	default:
		csdev->type = CORESIGHT_DEV_TYPE_SINK;
		csdev->subtype.sink_subtype =
			strnchr(sinks, sizeof(sinks), kind) - sinks;
	}
}

static struct coresight_device *fake_get(struct fake_graph *g, const char *name)
{
	struct fake_device *fake;

	if (fake_find(g, name))
		return fake_find(g, name);

	fake = kunit_kzalloc(g->test, sizeof(*fake), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(g->test, fake);
	KUNIT_ASSERT_LT(g->test, g->count, MAX_DEVICES);
	g->devices[g->count++] = fake;

	strscpy(fake->name, name);
	fake->graph = g;
	fake->pdata.out_conns = fake->out_conns;
	fake->csdev.pdata = &fake->pdata;
	fake->csdev.dev.fwnode = &fake->fwnode;
	fake_set_kind(&fake->csdev, name[0]);
	coresight_graph_add(&g->graph, &fake->csdev);
	fake->csdev.vertex.principal = strchr(name, '*');

	return &fake->csdev;
}

static void fake_connect(struct fake_graph *g, struct coresight_device *from,
			 struct coresight_device *to,
			 struct coresight_device *only)
{
	struct fake_device *fake = to_fake(from);
	int port = fake->pdata.nr_outconns;

	KUNIT_ASSERT_LT(g->test, port, MAX_OUTPUTS);

	guard(coresight_graph_edit)(&g->graph);
	fake->conns[port] = (struct coresight_connection) {
		.src_dev = from,
		.dest_dev = to,
		.filter_src_fwnode = only ? only->dev.fwnode : NULL,
	};
	fake->out_conns[port] = &fake->conns[port];
	fake->pdata.nr_outconns++;
}

static __printf(2, 3) void fake_add(struct fake_graph *g, const char *fmt, ...)
{
	char text[128], *chains = text, *chain, *step, *name;
	struct coresight_device *from, *to;
	va_list args;

	va_start(args, fmt);
	vscnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	while ((chain = strsep(&chains, " "))) {
		for (from = NULL; (step = strsep(&chain, ">")); from = to) {
			name = strsep(&step, "?");
			to = fake_get(g, name);
			if (from)
				fake_connect(g, from, to,
					     step ? fake_get(g, step) : NULL);
		}
	}
}

static void fake_clear(struct fake_graph *g)
{
	while (g->count)
		kunit_kfree(g->test, g->devices[--g->count]);
	INIT_LIST_HEAD(&g->graph.devices);
}

static int fake_init(struct kunit *test)
{
	struct fake_graph *g = kunit_kzalloc(test, sizeof(*g), GFP_KERNEL);

	if (!g)
		return -ENOMEM;

	g->test = test;
	mutex_init(&g->graph.lock);
	INIT_LIST_HEAD(&g->graph.devices);
	g->graph.own_sink = fake_own_sink;
	test->priv = g;

	return 0;
}

/* Write the candidates, best first, and then the reason: "R0 F0 class" */
static const char *ranking(struct fake_graph *g, const char *name,
			   enum cs_mode mode, struct seq_buf *text)
{
	struct coresight_device *source = fake_find(g, name), *sink;
	const char *reason;
	LIST_HEAD(sinks);

	seq_buf_clear(text);
	guard(mutex)(&g->graph.lock);
	reason = coresight_select_rank(&g->graph, source, mode, &sinks);
	coresight_for_each_ranked(sink, &sinks)
		seq_buf_printf(text, "%s ", to_fake(sink)->name);
	seq_buf_puts(text, reason);

	return seq_buf_str(text);
}

static void expect_ranking(struct kunit *test, enum cs_mode mode,
			   const char *expected)
{
	DECLARE_SEQ_BUF(text, 128);

	KUNIT_EXPECT_STREQ(test, ranking(test->priv, "c0", mode, &text), expected);
}

static const struct rule_row {
	const char *name;
	const char *graph;
	const char *ranking;
} rule_rows[] = {
	{ "nothing connected", "c0", "" },
	{ "TPIU and dummy", "c0>l0>P0 l0>D0", "" },
	{ "one sink", "c0>l0>P0 l0>B0", "B0 only" },
	{ "TRBE alone", "c0 T0", "T0 only" },
	{ "TRBE over ETR", "c0>R0 T0", "T0 R0 per-cpu" },
	{ "another CPU's TRBE", "c0>R0 c1 T1", "R0 only" },
	{ "TRBE over a tag", "c0>R0* T0", "T0 R0* per-cpu" },
	{ "a tag over class", "c0>F0*>R0", "F0* R0 firmware" },
	{ "two tags", "c0>F0*>R0*", "R0* F0* class" },
	{ "a tag out of reach", "c0>F0 c1>R0*", "F0 only" },
	{ "a tagged TPIU", "c0>F0>P0*", "F0 only" },
	{ "ETR behind an ETF", "c0>F0>l0>R0>h0", "R0 F0 class" },
	{ "far ETR over near ETB", "c0>l0>B0 l0>l1>l2>R0", "R0 B0 class" },
	{ "nothing behind a sink", "c0>B0>R0", "B0 only" },
	{ "nearer ETR", "c0>l0>l1>R0 l0>R1", "R1 R0 closest" },
	{ "nearer ETF", "c0>F0>F1", "F0 F1 closest" },
	{ "shortest of two routes", "c0>l0>l1>l2>R0 l0>l3>R1 l0>R0",
	  "R0 R1 closest" },
	{ "near over private", "c0>l0>l1>R0 l0>R1 c1>R1", "R1 R0 closest" },
	{ "private over shared", "c0>l0>l1>R0 l0>l2>R1 c1>l1",
	  "R1 R0 least-shared" },
	{ "fewer over more", "c0>l0>R0 l0>R1 c1>R0 c2>R0 c3>R1",
	  "R1 R0 least-shared" },
	{ "an STM is no CPU", "c0>l0>R0 l0>R1 s0>R0", "R0 R1 order" },
	{ "a CPU counts once", "c0>l0>R0 l0>R1 c1>l1>R0 l1>R0 c2>R1",
	  "R0 R1 order" },
	{ "first port", "c0>l0>R1 l0>R0", "R1 R0 order" },
	{ "first branch", "c0>l0>l1 l0>l2>R0 l1>R1", "R1 R0 order" },
	{ "filtered out", "c0>l0>R0?c1 l0>F0", "F0 only" },
	{ "filtered in", "c0>l0>R0?c0 l0>F0", "R0 F0 class" },
	{ "a filter limits sharing", "c0>l0>R0 l0>R1?c0 c1>l0",
	  "R1 R0 least-shared" },
	{ "loop", "c0>l0>l1>l0 l1>R0", "R0 only" },
	{ "loop through an ETF", "c0>l0>F0>l0", "F0 only" },
	{ "loop with no way out", "c0>l0>l0", "" },
};

KUNIT_ARRAY_PARAM_DESC(rule, rule_rows, name);

static void ranks_by_the_rule(struct kunit *test)
{
	const struct rule_row *row = test->param_value;

	fake_add(test->priv, "%s", row->graph);
	expect_ranking(test, CS_MODE_PERF, row->ranking);
}

static void sysfs_passes_over_a_trbe(struct kunit *test)
{
	fake_add(test->priv, "c0>F0>R0 T0");
	expect_ranking(test, CS_MODE_SYSFS, "R0 F0 class");
}

static void follows_the_graph(struct kunit *test)
{
	struct fake_graph *g = test->priv;

	fake_add(g, "c0>F0>l0");
	expect_ranking(test, CS_MODE_PERF, "F0 only");
	fake_add(g, "l0>R0 l0>R1");
	expect_ranking(test, CS_MODE_PERF, "R0 R1 F0 order");
	fake_add(g, "c1>R0");
	expect_ranking(test, CS_MODE_PERF, "R1 R0 F0 least-shared");
	coresight_graph_remove(&g->graph, fake_find(g, "c1"));
	expect_ranking(test, CS_MODE_PERF, "R0 R1 F0 order");
	coresight_graph_remove(&g->graph, fake_find(g, "c0"));
	expect_ranking(test, CS_MODE_PERF, "");
}

static void visits_each_device_once(struct kunit *test)
{
	struct fake_graph *g = test->priv;
	int i;

	fake_add(g, "c0>l0");
	for (i = 0; i < 24 * 4; i += 4)
		fake_add(g, "l%d>l%d>l%d l%d>l%d>l%d>l%d",
			 i, i + 1, i + 3, i, i + 2, i + 3, i + 4);
	fake_add(g, "l%d>R0", i);

	expect_ranking(test, CS_MODE_PERF, "R0 only");
	KUNIT_EXPECT_EQ(test, g->graph.visits, 99);
}

static void depth_first_takes_the_first_route(struct kunit *test)
{
	struct fake_graph *g = test->priv;
	struct coresight_device *csdev;
	struct coresight_walk walk;
	DECLARE_SEQ_BUF(text, 128);

	fake_add(g, "c0>l0>l1>l0 l1>F0>R0 l0>R0 l0>B0");

	guard(mutex)(&g->graph.lock);
	coresight_walk_start(&walk, &g->graph, fake_find(g, "c0"),
			     CORESIGHT_DEPTH_FIRST);
	while ((csdev = coresight_walk_next(&walk)))
		seq_buf_printf(&text, "%s>%s ", to_fake(csdev->vertex.from)->name,
			       to_fake(csdev)->name);

	KUNIT_EXPECT_STREQ(test, seq_buf_str(&text),
			   "c0>l0 l0>l1 l1>F0 F0>R0 l0>B0 ");
}

/*
 * The reference shares nothing with the walker. It tries every route of one hop,
 * then of two, and so on, and gives each sink a cost for each line of the rule.
 */
#define RANDOM_DEVICES	10

enum { PER_CPU, FIRMWARE, CLASS, CLOSEST, LEAST_SHARED, ORDER, LINES };

struct reference {
	int cost[RANDOM_DEVICES][LINES];
	int found;
};

static void reference_try(struct fake_graph *g, struct reference *ref,
			  struct coresight_device *source,
			  struct coresight_device *at, int hops, int left)
{
	struct coresight_connection *conn;
	int i;

	for (i = 0; i < g->count && !left; i++) {
		if (at == &g->devices[i]->csdev && !ref->cost[i][ORDER]) {
			ref->cost[i][CLOSEST] = hops;
			ref->cost[i][ORDER] = ++ref->found;
		}
	}

	for (i = 0; i < at->pdata->nr_outconns && left; i++) {
		conn = at->pdata->out_conns[i];
		if (!conn->filter_src_fwnode ||
		    conn->filter_src_fwnode == source->dev.fwnode)
			reference_try(g, ref, source, conn->dest_dev, hops, left - 1);
	}
}

static void reference_reach(struct fake_graph *g, struct reference *ref,
			    struct coresight_device *source)
{
	memset(ref, 0, sizeof(*ref));
	if (fake_own_sink(source))
		reference_try(g, ref, source, fake_own_sink(source), 1, 0);
	for (int hops = 1; hops < g->count; hops++)
		reference_try(g, ref, source, source, hops, hops);
}

static int first_difference(const int *a, const int *b)
{
	int line = 0;

	while (a[line] == b[line])
		line++;

	return line;
}

static const char *reference_ranking(struct fake_graph *g, const char *name,
				     struct seq_buf *text)
{
	static const char * const reasons[] = {
		[PER_CPU] = "per-cpu",
		[FIRMWARE] = "firmware",
		[CLASS] = "class",
		[CLOSEST] = "closest",
		[LEAST_SHARED] = "least-shared",
		[ORDER] = "order",
	};
	int i, j, line, n = 0, sorted[RANDOM_DEVICES];
	struct reference ref, other;

	reference_reach(g, &ref, fake_find(g, name));
	for (i = 0; i < g->count; i++) {
		if (g->devices[i]->name[0] != 'c')
			continue;
		reference_reach(g, &other, &g->devices[i]->csdev);
		for (j = 0; j < g->count; j++)
			ref.cost[j][LEAST_SHARED] += !!other.cost[j][ORDER];
	}

	for (i = 0; i < g->count; i++) {
		name = g->devices[i]->name;
		if (!ref.cost[i][ORDER] || !strchr("TRFB", name[0]))
			continue;

		ref.cost[i][PER_CPU] = name[0] != 'T';
		ref.cost[i][FIRMWARE] = !strchr(name, '*');
		ref.cost[i][CLASS] = name[0] != 'R';
		for (j = n++; j; j--) {
			line = first_difference(ref.cost[i], ref.cost[sorted[j - 1]]);
			if (ref.cost[i][line] > ref.cost[sorted[j - 1]][line])
				break;
			sorted[j] = sorted[j - 1];
		}
		sorted[j] = i;
	}

	seq_buf_clear(text);
	for (i = 0; i < n; i++)
		seq_buf_printf(text, "%s ", g->devices[sorted[i]]->name);
	if (n == 1)
		seq_buf_puts(text, "only");
	else if (n)
		seq_buf_puts(text,
			     reasons[first_difference(ref.cost[sorted[0]], ref.cost[sorted[1]])]);

	return seq_buf_str(text);
}

/* Three sources, perhaps a TRBE, and links and sinks that are wired anyhow */
static void random_graph(struct fake_graph *g, struct rnd_state *rnd)
{
	static const char kinds[] = "llllRRRFFBP";
	struct coresight_device *to, *only;
	int i, outputs, first;

	fake_add(g, "c0 c1 %s", prandom_u32_state(rnd) % 2 ? "c2" : "s0");
	if (prandom_u32_state(rnd) % 8 == 0)
		fake_add(g, "T0");

	for (first = g->count; g->count < RANDOM_DEVICES;)
		fake_add(g, "%c%d%s", kinds[prandom_u32_state(rnd) % strlen(kinds)],
			 g->count, prandom_u32_state(rnd) % 8 ? "" : "*");

	for (i = 0; i < g->count; i++) {
		if (!strchr("cslF", g->devices[i]->name[0]))
			continue;

		for (outputs = 1 + prandom_u32_state(rnd) % 2; outputs; outputs--) {
			to = &g->devices[first + prandom_u32_state(rnd) %
					 (g->count - first)]->csdev;
			only = &g->devices[prandom_u32_state(rnd) % 3]->csdev;
			fake_connect(g, &g->devices[i]->csdev, to,
				     prandom_u32_state(rnd) % 6 ? NULL : only);
		}
	}
}

static void agrees_with_a_reference(struct kunit *test)
{
	struct fake_graph *g = test->priv;
	DECLARE_SEQ_BUF(expected, 64);
	DECLARE_SEQ_BUF(got, 64);
	struct rnd_state rnd;
	const char *name;

	for (int seed = 0; seed < 500; seed++) {
		prandom_seed_state(&rnd, seed);
		random_graph(g, &rnd);
		for (int i = 0; i < 3; i++) {
			name = g->devices[i]->name;
			KUNIT_ASSERT_STREQ_MSG(test,
					       ranking(g, name, CS_MODE_PERF, &got),
					       reference_ranking(g, name, &expected),
					       "seed %d, source %s", seed, name);
		}
		fake_clear(g);
	}
}

static struct kunit_case coresight_select_cases[] = {
	KUNIT_CASE_PARAM(ranks_by_the_rule, rule_gen_params),
	KUNIT_CASE(sysfs_passes_over_a_trbe),
	KUNIT_CASE(follows_the_graph),
	KUNIT_CASE(visits_each_device_once),
	KUNIT_CASE(depth_first_takes_the_first_route),
	KUNIT_CASE_SLOW(agrees_with_a_reference),
	{ }
};

static struct kunit_suite coresight_select_suite = {
	.name = "coresight_select",
	.init = fake_init,
	.test_cases = coresight_select_cases,
};

kunit_test_suite(coresight_select_suite);

MODULE_DESCRIPTION("KUnit tests for CoreSight sink selection");
MODULE_LICENSE("GPL");
