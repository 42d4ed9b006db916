/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Qualcomm's TPDM, TPDA, trace NoC and CTCU, as far as they route trace
 *
 * They have no public manual, so these follow Linux's drivers. A TPDM sends a
 * fixed text when it is enabled, and the aggregators pass it on as it is.
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "plain.h"

REG32(TPDM_DSB_CR, 0x780)
REG32(TPDM_CMB_CR, 0xa00)
REG32(TPDA_CR, 0x000)
    FIELD(TPDA_CR, ATID, 6, 7)
REG32(TPDA_P0_CR, 0x004)
REG32(TNOC_CTRL, 0x008)
REG32(TNOC_XLD, 0x010)
    FIELD(TNOC_XLD, ATID, 0, 7)
REG32(CTCU_ETR0_ATID, 0x0f8)

#define ENABLE          1           /* in each control register */
#define TPDM_PID        0x001f0e00
#define TPDM_HAS_DSB    0x02
#define TPDM_HAS_CMB    0x04
#define TPDA_PID        0x000f0f00
#define TPDA_INPUTS     32
#define TNOC_PID        0x000f0c00
#define CTCU_ETRS       2
#define CTCU_MASK_WORDS 4

OBJECT_DECLARE_SIMPLE_TYPE(CoreSightTpdm, CORESIGHT_TPDM)

struct CoreSightTpdm {
    CoreSightPlain parent_obj;

    bool dsb;
    bool cmb;
};

static void tpdm_write(CoreSightDevice *dev, hwaddr offset, uint64_t value,
                       unsigned size)
{
    static const uint8_t pattern[] = "TPDM test pattern";
    uint32_t *reg = &coresight_regs(dev)[offset / 4];

    if ((offset == A_TPDM_DSB_CR || offset == A_TPDM_CMB_CR) &&
        value & ~*reg & ENABLE) {
        coresight_send(dev, 0, pattern, sizeof(pattern));
    }
    *reg = value;
}

static void tpdm_realize(DeviceState *dev, Error **errp)
{
    CoreSightTpdm *s = CORESIGHT_TPDM(dev);

    CORESIGHT_DEVICE(dev)->pid = TPDM_PID | (s->dsb ? TPDM_HAS_DSB : 0) |
                                 (s->cmb ? TPDM_HAS_CMB : 0);
}

static const Property tpdm_properties[] = {
    DEFINE_PROP_BOOL("dsb", CoreSightTpdm, dsb, false),
    DEFINE_PROP_BOOL("cmb", CoreSightTpdm, cmb, false),
};

static void tpdm_class_init(ObjectClass *klass, void *data)
{
    DEVICE_CLASS(klass)->realize = tpdm_realize;
    device_class_set_props(DEVICE_CLASS(klass), tpdm_properties);
    CORESIGHT_DEVICE_CLASS(klass)->write = tpdm_write;
}

static bool tpda_accepts(CoreSightDevice *dev, unsigned port, int id)
{
    return port < TPDA_INPUTS &&
           coresight_regs(dev)[R_TPDA_P0_CR + port] & ENABLE;
}

static uint8_t tpda_relabel(CoreSightDevice *dev, uint8_t id)
{
    return FIELD_EX32(coresight_regs(dev)[R_TPDA_CR], TPDA_CR, ATID);
}

static void tpda_init(Object *obj)
{
    CORESIGHT_DEVICE(obj)->pid = TPDA_PID;
}

static void tpda_class_init(ObjectClass *klass, void *data)
{
    CORESIGHT_DEVICE_CLASS(klass)->accepts = tpda_accepts;
    CORESIGHT_DEVICE_CLASS(klass)->relabel = tpda_relabel;
}

static bool tnoc_accepts(CoreSightDevice *dev, unsigned port, int id)
{
    return coresight_regs(dev)[R_TNOC_CTRL] & ENABLE;
}

/* Only trace that has no ID yet takes the NoC's. */
static uint8_t tnoc_relabel(CoreSightDevice *dev, uint8_t id)
{
    return id ?: FIELD_EX32(coresight_regs(dev)[R_TNOC_XLD], TNOC_XLD, ATID);
}

static void tnoc_init(Object *obj)
{
    CORESIGHT_DEVICE(obj)->pid = TNOC_PID;
    CORESIGHT_DEVICE(obj)->no_lock = true;
}

static void tnoc_class_init(ObjectClass *klass, void *data)
{
    CORESIGHT_DEVICE_CLASS(klass)->accepts = tnoc_accepts;
    CORESIGHT_DEVICE_CLASS(klass)->relabel = tnoc_relabel;
}

/* Asked by the ETR on @port. With no bit set, it filters nothing. */
static bool ctcu_accepts(CoreSightDevice *dev, unsigned port, int id)
{
    const uint32_t *mask = &coresight_regs(dev)[R_CTCU_ETR0_ATID];

    if (port >= CTCU_ETRS || id == CORESIGHT_ANY_ID) {
        return true;
    }
    mask += port * CTCU_MASK_WORDS;
    return !(mask[0] | mask[1] | mask[2] | mask[3]) ||
           mask[id / 32] >> id % 32 & 1;
}

static void ctcu_init(Object *obj)
{
    CORESIGHT_DEVICE(obj)->no_lock = true;
}

static void ctcu_class_init(ObjectClass *klass, void *data)
{
    CORESIGHT_DEVICE_CLASS(klass)->accepts = ctcu_accepts;
}

static const TypeInfo qcom_types[] = {
    {
        .name = TYPE_CORESIGHT_TPDM,
        .parent = TYPE_CORESIGHT_PLAIN,
        .instance_size = sizeof(CoreSightTpdm),
        .class_init = tpdm_class_init,
    }, {
        .name = TYPE_CORESIGHT_TPDA,
        .parent = TYPE_CORESIGHT_PLAIN,
        .instance_init = tpda_init,
        .class_init = tpda_class_init,
    }, {
        .name = TYPE_CORESIGHT_TNOC,
        .parent = TYPE_CORESIGHT_PLAIN,
        .instance_init = tnoc_init,
        .class_init = tnoc_class_init,
    }, {
        .name = TYPE_CORESIGHT_CTCU,
        .parent = TYPE_CORESIGHT_PLAIN,
        .instance_init = ctcu_init,
        .class_init = ctcu_class_init,
    },
};

DEFINE_TYPES(qcom_types)
