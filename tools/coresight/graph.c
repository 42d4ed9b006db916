// SPDX-License-Identifier: GPL-2.0
/* Read the trace graph from sysfs. */

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lscoresight.h"

/* Times to read a graph that keeps changing */
#define TRIES	10

const char * const kind_names[] = {
	[SOURCE] = "source",
	[LINK] = "link",
	[SINK] = "sink",
	[LINKSINK] = "linksink",
	[HELPER] = "helper",
};

/* The file's text without its last newline, or NULL if that leaves nothing */
static char *read_text(const char *dir, const char *name)
{
	char *path = format("%s/%s", dir, name), *text = NULL;
	FILE *file = fopen(path, "r");
	size_t room = 0;
	ssize_t len;

	free(path);
	if (!file)
		return NULL;

	len = getdelim(&text, &room, '\0', file);
	fclose(file);
	if (len > 0 && text[len - 1] == '\n')
		text[--len] = '\0';
	if (len > 0)
		return text;

	free(text);
	return NULL;
}

static long long read_number(const char *dir, const char *name)
{
	char *text = read_text(dir, name);
	long long number = text ? strtoll(text, NULL, 0) : -1;

	free(text);
	return number;
}

/* The last part of a symbolic link's target */
static char *read_link(const char *dir, const char *name)
{
	char *path = format("%s/%s", dir, name), target[PATH_MAX] = "";
	ssize_t len = readlink(path, target, sizeof(target) - 1);

	free(path);
	return len > 0 ? format("%s", basename(target)) : NULL;
}

static char **split(char *text)
{
	char **words = must(calloc(text ? strlen(text) + 1 : 1, sizeof(*words)));

	for (int i = 0; text; i++)
		words[i] = strsep(&text, " ");

	return words;
}

static enum kind read_kind(const char *dir)
{
	char *uevent = read_text(dir, "uevent");
	char *type = uevent ? strstr(uevent, "DEVTYPE=") : NULL;
	enum kind kind = SOURCE;

	if (!type)
		return HELPER;

	type += strlen("DEVTYPE=");
	type[strcspn(type, "\n")] = '\0';
	while (kind != HELPER && strcmp(type, kind_names[kind]))
		kind++;

	return kind;
}

static void read_device(struct device *dev, const char *dir)
{
	dev->kind = read_kind(dir);
	dev->node = read_link(dir, "../of_node") ?:
		    read_text(dir, "../firmware_node/path");
	dev->label = read_text(dir, "label");

	dev->cpu = dev->kind == SOURCE ? read_number(dir, "cpu") : -1;
	dev->default_sink = read_text(dir, "default_sink");
	dev->reason = read_text(dir, "default_sink_reason");
	dev->active_sink = read_text(dir, "active_sink");
	dev->reachable = split(read_text(dir, "reachable_sinks"));

	dev->type = read_text(dir, "sink_type");
	dev->size = read_number(dir, "sink_size");
	dev->user = read_text(dir, "sink_user");
	dev->owner = read_number(dir, "sink_owner");
}

static int not_hidden(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static void read_outputs(struct graph *graph, struct device *dev,
			 const char *dir)
{
	struct dirent **entries;
	int count = scandir(dir, &entries, not_hidden, versionsort);
	struct output output;

	if (count <= 0)
		return;

	dev->outputs = must(calloc(count, sizeof(*dev->outputs)));
	for (int i = 0; i < count; i++) {
		if (sscanf(entries[i]->d_name, "out:%d", &output.port) != 1)
			continue;

		output.to = graph_find(graph, read_link(dir, entries[i]->d_name));
		if (output.to)
			dev->outputs[dev->nr_outputs++] = output;
	}
}

static int compare_name(const void *name, const void *dev)
{
	return strverscmp(name, ((const struct device *)dev)->name);
}

struct device *graph_find(const struct graph *graph, const char *name)
{
	return name ? bsearch(name, graph->devices, graph->count,
			      sizeof(*graph->devices), compare_name) : NULL;
}

static void read_devices(struct graph *graph, const char *devices)
{
	struct dirent **entries;

	graph->count = scandir(devices, &entries, not_hidden, versionsort);
	if (graph->count < 0 && errno == ENOENT)
		errx(1, "there is no %s: is the coresight module loaded?", devices);
	if (graph->count < 0)
		err(1, "cannot read %s", devices);

	graph->devices = must(calloc(graph->count + 1, sizeof(*graph->devices)));
	for_each_device(dev, graph) {
		dev->name = entries[dev - graph->devices]->d_name;
		read_device(dev, format("%s/%s", devices, dev->name));
	}
	for_each_device(dev, graph)
		read_outputs(graph, dev,
			     format("%s/%s/connections", devices, dev->name));
}

void graph_read(struct graph *graph, const char *bus)
{
	for (int i = 0; i < TRIES; i++) {
		graph->generation = read_number(bus, "generation");
		read_devices(graph, format("%s/devices", bus));
		if (graph->generation == read_number(bus, "generation"))
			return;
	}

	errx(1, "trace devices keep coming and going; try again");
}
