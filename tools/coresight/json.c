// SPDX-License-Identifier: GPL-2.0
/* JSON. Members may be added, but none may go or change its meaning. */

#include <stdio.h>

#include "lscoresight.h"

static const char *json_escape(int c)
{
	if (c == '"' || c == '\\')
		return format("\\%c", c);

	return c < ' ' ? format("\\u%04x", c) : NULL;
}

static void print_string(const char *text)
{
	if (!text) {
		printf("null");
		return;
	}

	putchar('"');
	print_escaped(text, json_escape);
	putchar('"');
}

static void string_member(const char *name, const char *text)
{
	printf(", \"%s\": ", name);
	print_string(text);
}

static const char *number(long long value)
{
	return value < 0 ? "null" : format("%lld", value);
}

static void source_members(const struct device *dev)
{
	printf(", \"cpu\": %s", number(dev->cpu));
	string_member("default_sink", dev->default_sink);
	string_member("reason", dev->reason);
	string_member("active_sink", dev->active_sink);
	printf(", \"reachable_sinks\": [");
	for (int i = 0; dev->reachable[i]; i++) {
		printf("%s", i ? ", " : "");
		print_string(dev->reachable[i]);
	}
	putchar(']');
}

static void sink_members(const struct device *dev)
{
	string_member("type", dev->type);
	printf(", \"size\": %s", number(dev->size));
	string_member("user", dev->user);
	printf(", \"owner\": %s", number(dev->owner ?: -1));
}

static void print_device(const struct device *dev)
{
	printf("    {\"name\": ");
	print_string(dev->name);
	string_member("kind", kind_names[dev->kind]);
	string_member("node", dev->node);
	string_member("label", dev->label);
	if (dev->kind == SOURCE)
		source_members(dev);
	if (is_sink(dev))
		sink_members(dev);

	printf(", \"outputs\": [");
	for (int i = 0; i < dev->nr_outputs; i++) {
		printf("%s{\"port\": %d", i ? ", " : "", dev->outputs[i].port);
		string_member("to", dev->outputs[i].to->name);
		putchar('}');
	}
	printf("]}");
}

static void print_list(const struct graph *graph, const char *name,
		       unsigned int kinds)
{
	const char *before = "\n";

	printf(",\n  \"%s\": [", name);
	for_each_device(dev, graph) {
		if (kinds & 1 << dev->kind) {
			printf("%s", before);
			print_device(dev);
			before = ",\n";
		}
	}
	printf("\n  ]");
}

void print_json(const struct graph *graph)
{
	printf("{\n  \"generation\": %s", number(graph->generation));
	print_list(graph, "sources", 1 << SOURCE);
	print_list(graph, "sinks", 1 << SINK | 1 << LINKSINK);
	print_list(graph, "links", 1 << LINK);
	print_list(graph, "helpers", 1 << HELPER);
	printf("\n}\n");
}
