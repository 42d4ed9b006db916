/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The System Trace Macrocell: writes to its stimulus ports become STPv2
 *
 * Reference: Arm System Trace Macrocell Programmers' Model Architecture
 * Specification (IHI 0054).
 *
 * STPv2 is a stream of nibbles, low half of a byte first, whose fields have
 * their most significant nibble first. Each write is padded to whole bytes.
 *
 * Left out: hardware events, triggers, timestamps, and all masters but one.
 */

#include "qemu/osdep.h"
#include "plain.h"

REG32(STMSPER, 0xe00)
REG32(STMTCSR, 0xe80)
    FIELD(STMTCSR, EN, 0, 1)
    FIELD(STMTCSR, TRACEID, 16, 7)
REG32(STMFEAT2R, 0xea4)
    FIELD(STMFEAT2R, DSIZE, 12, 4)

/* The address of a write within its channel */
FIELD(STIMULUS, UNMARKED, 4, 1)
FIELD(STIMULUS, NOT_DATA, 6, 1)

#define STM500_PART     0x963
#define CHANNEL_SIZE    0x100
#define MASTER          0x40
#define SYNC_BYTES      1024

#define STP_NULL        0x0
#define STP_M8          0x1
#define STP_D8          0x4         /* D16, D32 and D64 follow */
#define STP_C16         0xf3
#define STP_D8M         0xf8        /* likewise */
#define STP_FLAG        0xfe
#define STP_VERSION_3   0xf003
#define STP_ASYNC_FS    21

OBJECT_DECLARE_SIMPLE_TYPE(CoreSightStm, CORESIGHT_STM)

struct CoreSightStm {
    CoreSightPlain parent_obj;

    MemoryRegion stimulus;
    uint32_t bytes_to_sync;
};

typedef struct Nibbles {
    uint8_t bytes[32];
    unsigned count;
} Nibbles;

static void put(Nibbles *out, uint64_t value, int nibbles)
{
    while (nibbles--) {
        out->bytes[out->count / 2] |=
            extract64(value, 4 * nibbles, 4) << out->count % 2 * 4;
        out->count++;
    }
}

static void put_sync(Nibbles *out)
{
    for (int i = 0; i < STP_ASYNC_FS; i++) {
        put(out, 0xf, 1);
    }
    put(out, STP_NULL, 1);
    put(out, STP_VERSION_3, 4);
    put(out, STP_M8, 1);
    put(out, MASTER, 2);
}

static void stm_stimulus_write(void *opaque, hwaddr offset, uint64_t value,
                               unsigned size)
{
    CoreSightStm *s = opaque;
    uint32_t *regs = s->parent_obj.regs;
    unsigned channel = offset / CHANNEL_SIZE, length;
    Nibbles out = {};

    if (!FIELD_EX32(regs[R_STMTCSR], STMTCSR, EN) ||
        !(regs[R_STMSPER] >> channel % 32 & 1)) {
        return;
    }

    if (!s->bytes_to_sync) {
        put_sync(&out);
        s->bytes_to_sync = SYNC_BYTES;
    }
    put(&out, STP_C16, 2);
    put(&out, channel, 4);
    if (FIELD_EX32(offset, STIMULUS, NOT_DATA)) {
        put(&out, STP_FLAG, 2);
    } else if (FIELD_EX32(offset, STIMULUS, UNMARKED)) {
        put(&out, STP_D8 + ctz32(size), 1);
        put(&out, value, 2 * size);
    } else {
        put(&out, STP_D8M + ctz32(size), 2);
        put(&out, value, 2 * size);
    }

    length = DIV_ROUND_UP(out.count, 2);
    s->bytes_to_sync -= MIN(s->bytes_to_sync, length);
    coresight_send(opaque, FIELD_EX32(regs[R_STMTCSR], STMTCSR, TRACEID),
                   out.bytes, length);
}

static uint64_t stm_stimulus_read(void *opaque, hwaddr offset, unsigned size)
{
    return 0;
}

static const MemoryRegionOps stm_stimulus_ops = {
    .read = stm_stimulus_read,
    .write = stm_stimulus_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};

static uint64_t stm_read(CoreSightDevice *dev, hwaddr offset, unsigned size)
{
    if (offset == A_STMFEAT2R) {
        return FIELD_DP32(0, STMFEAT2R, DSIZE, 1);
    }
    return coresight_regs(dev)[offset / 4];
}

static void stm_sync(CoreSightDevice *dev)
{
    CORESIGHT_STM(dev)->bytes_to_sync = 0;
}

static void stm_write(CoreSightDevice *dev, hwaddr offset, uint64_t value,
                      unsigned size)
{
    coresight_regs(dev)[offset / 4] = value;
    if (offset == A_STMTCSR) {
        stm_sync(dev);
    }
}

static void stm_init(Object *obj)
{
    CoreSightDevice *dev = CORESIGHT_DEVICE(obj);
    CoreSightStm *s = CORESIGHT_STM(obj);

    memory_region_init_io(&s->stimulus, obj, &stm_stimulus_ops, s,
                          "stm-stimulus", CORESIGHT_STIMULUS_SIZE);
    dev->stimulus = &s->stimulus;
    dev->pid = CORESIGHT_ARM_PID(STM500_PART);
    dev->devid = CORESIGHT_STIMULUS_SIZE / CHANNEL_SIZE;
}

static void stm_class_init(ObjectClass *klass, void *data)
{
    CORESIGHT_DEVICE_CLASS(klass)->read = stm_read;
    CORESIGHT_DEVICE_CLASS(klass)->write = stm_write;
    CORESIGHT_DEVICE_CLASS(klass)->sync = stm_sync;
}

static const TypeInfo stm_types[] = {
    {
        .name = TYPE_CORESIGHT_STM,
        .parent = TYPE_CORESIGHT_PLAIN,
        .instance_size = sizeof(CoreSightStm),
        .instance_init = stm_init,
        .class_init = stm_class_init,
    },
};

DEFINE_TYPES(stm_types)
