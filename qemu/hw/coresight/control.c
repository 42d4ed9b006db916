/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Set the models' faults, and read their counters, by name
 *
 * A request is NODE:FAULT=VALUE, or NODE:NAME to read a counter or a fault.
 * NODE may have * and ?. The chardev takes a request on each line, and answers
 * with "NODE VALUE" for each device, or "error: WHY", then an empty line.
 *
 * It reaches nothing else in QEMU, so it is safe to hand to the guest.
 */

#include "qemu/osdep.h"
#include "hw/coresight/coresight.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "control.h"

#define MAX_REQUEST 256

static char *find_property(Object *obj, const char *name, bool to_set)
{
    g_autofree char *fault = g_strconcat("fault-", name, NULL);
    g_autofree char *counter = g_strconcat("count-", name, NULL);

    if (object_property_find(obj, fault)) {
        return g_steal_pointer(&fault);
    }
    if (!to_set && object_property_find(obj, counter)) {
        return g_steal_pointer(&counter);
    }
    return NULL;
}

static bool serve(CoreSightControl *control, const char *request,
                  GString *answer, Error **errp)
{
    g_auto(GStrv) words = g_strsplit_set(request, ":=", 3);
    bool to_set = g_strv_length(words) == 3, named = false, served = false;
    unsigned value = 0;

    if (g_strv_length(words) < 2 ||
        (to_set && (words[2][0] == '-' ||
                    qemu_strtoui(words[2], NULL, 0, &value)))) {
        error_setg(errp, "'%s' is not NODE:FAULT=NUMBER or NODE:NAME", request);
        return false;
    }

    for (unsigned i = 0; i < control->devices->len; i++) {
        CoreSightDevice *dev = control->devices->pdata[i];
        g_autofree char *property = NULL;

        if (!g_pattern_match_simple(words[0], dev->name)) {
            continue;
        }
        named = true;
        property = find_property(OBJECT(dev), words[1], to_set);
        if (!property) {
            continue;
        }
        if (to_set &&
            !object_property_set_uint(OBJECT(dev), property, value, errp)) {
            return false;
        }
        g_string_append_printf(
            answer, "%s %" PRIu64 "\n", dev->name,
            object_property_get_uint(OBJECT(dev), property, &error_abort));
        served = true;
    }

    if (!named) {
        error_setg(errp, "no trace device is called '%s'", words[0]);
    } else if (!served) {
        error_setg(errp, "%s has no fault%s '%s'", words[0],
                   to_set ? "" : " or counter", words[1]);
    }
    return served;
}

static void answer_line(CoreSightControl *control)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    Error *err = NULL;

    if (!serve(control, control->line->str, answer, &err)) {
        g_string_printf(answer, "error: %s\n", error_get_pretty(err));
        error_free(err);
    }
    g_string_append_c(answer, '\n');
    qemu_chr_fe_write(&control->chardev, (uint8_t *)answer->str, answer->len);
    g_string_truncate(control->line, 0);
}

static int can_receive(void *opaque)
{
    return MAX_REQUEST;
}

static void receive(void *opaque, const uint8_t *bytes, int size)
{
    CoreSightControl *control = opaque;

    for (int i = 0; i < size; i++) {
        if (bytes[i] == '\n') {
            answer_line(control);
        } else if (control->line->len < MAX_REQUEST) {
            g_string_append_c(control->line, bytes[i]);
        }
    }
}

bool coresight_control_start(CoreSightControl *control, const char *faults,
                             Error **errp)
{
    g_auto(GStrv) requests = g_strsplit(faults ?: "", " ", 0);
    g_autoptr(GString) ignored = g_string_new(NULL);

    for (char **request = requests; *request; request++) {
        if (!strchr(*request, '=')) {
            error_setg(errp, "the fault '%s' lacks '=NUMBER'", *request);
            return false;
        }
        if (!serve(control, *request, ignored, errp)) {
            return false;
        }
    }

    control->line = g_string_new(NULL);
    qemu_chr_fe_set_handlers(&control->chardev, can_receive, receive, NULL,
                             NULL, control, NULL, true);
    return true;
}
