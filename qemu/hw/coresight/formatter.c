/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The trace formatter
 *
 * Reference: Arm CoreSight Architecture Specification v3.0 (IHI 0029), D4.
 *
 * An even byte of a frame is an ID if its bit 0 is set, and otherwise data,
 * whose bit 0 is then kept in the frame's last byte. Odd bytes are data.
 * Every frame here begins with an ID, so that a wrapped buffer loses nothing
 * more than was overwritten.
 */

#include "qemu/osdep.h"
#include "formatter.h"

#define FLAGS       (CORESIGHT_FRAME_SIZE - 1)
#define NULL_ID     0

static void put(CoreSightFormatter *f, uint8_t byte)
{
    f->frame[f->length++] = byte;
    if (f->length == FLAGS) {
        f->length = 0;
        f->store(f->opaque, f->frame);
    }
}

static void put_id(CoreSightFormatter *f, uint8_t id)
{
    uint8_t flag = 1 << f->length / 2;

    f->id = id;
    if (!f->length) {
        f->frame[FLAGS] = 0;
    }
    if (f->length % 2) {
        /*
         * The ID takes the last data byte's place. Its flag says that the
         * byte, now one later, still belongs to the old ID.
         */
        uint8_t data = f->frame[f->length - 1] | !!(f->frame[FLAGS] & flag);

        f->frame[f->length - 1] = id << 1 | 1;
        f->frame[FLAGS] |= flag;
        put(f, data);
    } else {
        put(f, id << 1 | 1);
    }
}

void coresight_format(CoreSightFormatter *f, uint8_t id, const uint8_t *data,
                      size_t len)
{
    f->used = true;
    for (; len; len--, data++) {
        while (!f->length || f->id != id) {
            put_id(f, id);
        }
        if (f->length % 2) {
            put(f, *data);
        } else {
            f->frame[FLAGS] |= (*data & 1) << f->length / 2;
            put(f, *data & ~1);
        }
    }
}

static void pad(CoreSightFormatter *f)
{
    put_id(f, NULL_ID);
    while (f->length) {
        put(f, 0);
    }
}

void coresight_format_flush(CoreSightFormatter *f)
{
    if (f->length) {
        pad(f);
    }
}

void coresight_format_null_frame(CoreSightFormatter *f)
{
    if (f->used) {
        pad(f);
    }
    f->used = false;
}
