/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Embedded Trace Buffer that came before the TMC. Its pointers count words.
 *
 * Reference: CoreSight Components Technical Reference Manual (DDI 0314).
 *
 * Left out: triggers, and unformatted capture.
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "formatter.h"
#include "plain.h"

REG32(RDP, 0x004)
REG32(STS, 0x00c)
    FIELD(STS, FULL, 0, 1)
REG32(RRD, 0x010)
REG32(RRP, 0x014)
REG32(RWP, 0x018)
REG32(CTL, 0x020)
    FIELD(CTL, TRACECAPTEN, 0, 1)
REG32(RWD, 0x024)
REG32(FFSR, 0x300)
    FIELD(FFSR, FTSTOPPED, 1, 1)
REG32(FFCR, 0x304)
    FIELD(FFCR, FONMAN, 6, 1)
    FIELD(FFCR, STOPFL, 12, 1)

#define ETB10_PART 0x907

/* Small, because Linux clears the RAM word by word at every enable */
#define DEPTH 4096

OBJECT_DECLARE_SIMPLE_TYPE(CoreSightEtb10, CORESIGHT_ETB10)

struct CoreSightEtb10 {
    CoreSightPlain parent_obj;

    uint32_t ram[DEPTH];
    bool stopped;
    CoreSightFormatter formatter;
    uint32_t fault_flush_hang;
    uint64_t bytes;
    uint64_t wraps;
};

static bool etb_running(CoreSightEtb10 *s)
{
    return FIELD_EX32(s->parent_obj.regs[R_CTL], CTL, TRACECAPTEN) &&
           !s->stopped;
}

/* The word that RRP or RWP points to; the pointer moves on. */
static uint32_t *etb_next_word(CoreSightEtb10 *s, unsigned pointer)
{
    uint32_t index = s->parent_obj.regs[pointer] % DEPTH;

    s->parent_obj.regs[pointer] = (index + 1) % DEPTH;
    return &s->ram[index];
}

static void etb_store(void *opaque, const uint8_t *frame)
{
    CoreSightEtb10 *s = opaque;

    for (int i = 0; i < CORESIGHT_FRAME_SIZE; i += 4) {
        *etb_next_word(s, R_RWP) = ldl_le_p(frame + i);
        if (!s->parent_obj.regs[R_RWP]) {
            s->parent_obj.regs[R_STS] |= R_STS_FULL_MASK;
            s->wraps++;
        }
    }
    s->bytes += CORESIGHT_FRAME_SIZE;
}

static void etb_capture(CoreSightDevice *dev, uint8_t id, const uint8_t *data,
                        size_t len)
{
    CoreSightEtb10 *s = CORESIGHT_ETB10(dev);

    if (etb_running(s)) {
        coresight_format(&s->formatter, id, data, len);
    }
}

static uint64_t etb_read(CoreSightDevice *dev, hwaddr offset, unsigned size)
{
    CoreSightEtb10 *s = CORESIGHT_ETB10(dev);

    switch (offset) {
    case A_RDP:
        return DEPTH;
    case A_RRD:
        return *etb_next_word(s, R_RRP);
    case A_FFSR:
        return FIELD_DP32(0, FFSR, FTSTOPPED, !etb_running(s));
    default:
        return coresight_regs(dev)[offset / 4];
    }
}

static void etb_write(CoreSightDevice *dev, hwaddr offset, uint64_t value,
                      unsigned size)
{
    CoreSightEtb10 *s = CORESIGHT_ETB10(dev);
    uint32_t *regs = coresight_regs(dev);

    if (offset == A_CTL) {
        if (value & ~regs[R_CTL] & R_CTL_TRACECAPTEN_MASK) {
            regs[R_STS] = s->formatter.length = 0;
            s->stopped = false;
        }
    } else if (offset == A_FFCR) {
        if (FIELD_EX32(value, FFCR, FONMAN) && !s->fault_flush_hang) {
            value &= ~R_FFCR_FONMAN_MASK;
            coresight_request_flush(dev);
            coresight_format_flush(&s->formatter);
            s->stopped |= FIELD_EX32(value, FFCR, STOPFL);
        }
    } else if (FIELD_EX32(regs[R_CTL], CTL, TRACECAPTEN)) {
        coresight_violation(dev, "write-while-enabled",
                            "0x%" PRIx64 " to 0x%03" HWADDR_PRIx,
                            value, offset);
        return;
    } else if (offset == A_RWD) {
        *etb_next_word(s, R_RWP) = value;
    }
    regs[offset / 4] = value;
}

static void etb_init(Object *obj)
{
    CoreSightDevice *dev = CORESIGHT_DEVICE(obj);
    CoreSightEtb10 *s = CORESIGHT_ETB10(obj);

    dev->pid = CORESIGHT_ARM_PID(ETB10_PART);
    s->formatter = (CoreSightFormatter) { .store = etb_store, .opaque = s };
    coresight_add_fault(dev, "flush-hang", &s->fault_flush_hang);
    coresight_add_counter(dev, "bytes", &s->bytes);
    coresight_add_counter(dev, "wraps", &s->wraps);
}

static void etb_class_init(ObjectClass *klass, void *data)
{
    CORESIGHT_DEVICE_CLASS(klass)->read = etb_read;
    CORESIGHT_DEVICE_CLASS(klass)->write = etb_write;
    CORESIGHT_DEVICE_CLASS(klass)->capture = etb_capture;
}

static const TypeInfo etb_types[] = {
    {
        .name = TYPE_CORESIGHT_ETB10,
        .parent = TYPE_CORESIGHT_PLAIN,
        .instance_size = sizeof(CoreSightEtb10),
        .instance_init = etb_init,
        .class_init = etb_class_init,
    },
};

DEFINE_TYPES(etb_types)
