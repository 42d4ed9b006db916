/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The registers of an ETMv4.4 or ETE trace unit
 *
 * Reference: Arm Embedded Trace Macrocell Architecture Specification ETMv4.0
 * to ETMv4.6 (IHI 0064), chapter 7.
 *
 * Left out: events in the trace.
 */

#include "qemu/osdep.h"
#include "etm4.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/lockable.h"
#include "trace.h"

REG32(TRCIDR8, 0x180)
REG32(TRCIDR13, 0x194)
REG32(TRCIDR0, 0x1e0)
REG32(TRCIDR1, 0x1e4)
REG32(TRCIDR2, 0x1e8)
REG32(TRCIDR3, 0x1ec)
    FIELD(TRCIDR3, CCITMIN, 0, 12)
    FIELD(TRCIDR3, STALLCTL, 26, 1)
    FIELD(TRCIDR3, SYSSTALL, 27, 1)
    FIELD(TRCIDR3, NOOVERFLOW, 31, 1)
REG32(TRCIDR4, 0x1f0)
REG32(TRCIDR5, 0x1f4)
REG32(TRCIDR7, 0x1fc)
REG32(TRCOSLAR, 0x300)
REG32(TRCOSLSR, 0x304)
    FIELD(TRCOSLSR, OSLK, 1, 1)

#define ETM4_PART           0xd0c
#define ETM4_DEVARCH        0x47744a13
#define ETE_DEVARCH         0x47705a13
#define DEVTYPE_CPU_TRACE   0x13

/* 64-bit timestamps, branch broadcast, cycle counts, return stack, COMMOPT */
#define IDR0                0x28000ea1
/* Decoders know PAC branches only from version 4.4. */
#define IDR1_ETM4           0x4100f443
#define IDR1_ETE            0x4100fff0
/* 64-bit addresses; 32-bit context ID and VMID */
#define IDR2                0x20001088
/* Non-secure EL0 to EL2 */
#define IDR3                0x00700000
/* 4 address pairs, 8 selector pairs, 1 context ID comparator */
#define IDR4                0x11170004
/* 2 counters, 4 sequencer states, 7-bit trace IDs */
#define IDR5                0x2807081e

#define CCITMIN             4
#define HARSH_CLOCK_LEAD    0x2468ace0
#define OSLSR_OWN_LOCK      0x08
#define OSLSR_PE_LOCK       0x10
#define MIN_SYNC_PERIOD     8       /* as powers of two */
#define MAX_SYNC_PERIOD     20

static uint32_t etm4_idr3(CoreSightEtm4 *s)
{
    uint32_t idr = FIELD_DP32(IDR3, TRCIDR3, CCITMIN,
                              s->fault_ccitmin ?: CCITMIN);

    idr = FIELD_DP32(idr, TRCIDR3, STALLCTL, s->has_stall);
    idr = FIELD_DP32(idr, TRCIDR3, SYSSTALL, s->has_stall);
    return FIELD_DP32(idr, TRCIDR3, NOOVERFLOW,
                      s->has_stall && s->has_nooverflow);
}

static uint32_t etm4_status(CoreSightEtm4 *s)
{
    if (etm4_enabled(s) || s->fault_never_idle) {
        return 0;
    }
    if (s->busy_reads) {
        s->busy_reads--;
        return R_TRCSTATR_PMSTABLE_MASK;
    }
    return R_TRCSTATR_PMSTABLE_MASK | R_TRCSTATR_IDLE_MASK;
}

static uint32_t etm4_read32(CoreSightEtm4 *s, hwaddr offset)
{
    switch (offset) {
    case A_TRCSTATR:
        return etm4_status(s);
    case A_TRCIDR0:
        return IDR0;
    case A_TRCIDR1:
        return s->ete ? IDR1_ETE : IDR1_ETM4;
    case A_TRCIDR2:
        return IDR2;
    case A_TRCIDR3:
        return etm4_idr3(s);
    case A_TRCIDR4:
        return IDR4;
    case A_TRCIDR5:
        return IDR5;
    case A_TRCOSLSR:
        return s->sysreg ? OSLSR_PE_LOCK :
               FIELD_DP32(OSLSR_OWN_LOCK, TRCOSLSR, OSLK, s->os_locked);
    case A_TRCPDSR:
        return etm4_power_status(s);
    default:
        return offset / 4 < ETM4_REGISTERS ? s->regs[offset / 4] : 0;
    }
}

uint64_t etm4_read(CoreSightDevice *dev, hwaddr offset, unsigned size)
{
    CoreSightEtm4 *s = CORESIGHT_ETM4(dev);
    uint64_t value;

    WITH_QEMU_LOCK_GUARD(&s->lock) {
        value = etm4_read32(s, offset);
        if (size == 8) {
            value |= (uint64_t)etm4_read32(s, offset + 4) << 32;
        }
    }
    if (offset == A_TRCSTATR && FIELD_EX32(value, TRCSTATR, IDLE)) {
        etm4_drain(s, true);
    }
    return value;
}

static void etm4_start(CoreSightEtm4 *s)
{
    uint32_t config = s->regs[R_TRCCONFIGR];
    uint32_t period = FIELD_EX32(s->regs[R_TRCSYNCPR], TRCSYNCPR, PERIOD);
    Etm4Options options = {
        .ete = s->ete,
        .context_id = FIELD_EX32(config, TRCCONFIGR, CID),
        .vmid = FIELD_EX32(config, TRCCONFIGR, VMID),
        .return_stack = FIELD_EX32(config, TRCCONFIGR, RS),
        .branch_broadcast = FIELD_EX32(config, TRCCONFIGR, BB),
    };

    if (period >= MIN_SYNC_PERIOD && period <= MAX_SYNC_PERIOD) {
        options.sync_period = 1 << period;
    }
    if (FIELD_EX32(config, TRCCONFIGR, CCI)) {
        options.cycle_threshold = FIELD_EX32(s->regs[R_TRCCCCTLR], TRCCCCTLR,
                                             THRESHOLD);
        if (options.cycle_threshold < CCITMIN) {
            coresight_violation(&s->parent_obj, "bad-value",
                                "cycle threshold %u is below %u",
                                options.cycle_threshold, CCITMIN);
            options.cycle_threshold = CCITMIN;
        }
    }
    etm4_encoder_init(&s->encoder, &options);
    s->fifo = (Etm4Fifo) {};
    s->run_known = false;
}

static void etm4_write32(CoreSightEtm4 *s, hwaddr offset, uint32_t value)
{
    switch (offset) {
    case A_TRCOSLAR:
        s->os_locked = !s->sysreg && (value & 1);
        return;
    case A_TRCPRGCTLR:
    case A_TRCPDCR:
        s->regs[offset / 4] = value;
        return;
    case A_TRCSTATR:
    case A_TRCOSLSR:
    case A_TRCPDSR:
    case A_TRCIDR8 ... A_TRCIDR13:
    case A_TRCIDR0 ... A_TRCIDR7:
    case ETM4_REGISTERS * 4 ... CORESIGHT_BLOCK_SIZE:
        coresight_violation(&s->parent_obj, "bad-register",
                            "write of 0x%03" HWADDR_PRIx, offset);
        return;
    case A_TRCSTALLCTLR:
        if (!s->has_nooverflow) {
            value &= ~R_TRCSTALLCTLR_NOOVERFLOW_MASK;
        }
        value &= ~(R_TRCSTALLCTLR_LEVEL_MASK >> s->level_bits);
        value = s->has_stall ? value : 0;
        break;
    }

    if (etm4_enabled(s)) {
        coresight_violation(&s->parent_obj, "write-while-enabled",
                            "0x%x to 0x%03" HWADDR_PRIx, value, offset);
    } else {
        s->regs[offset / 4] = value;
    }
}

void etm4_write(CoreSightDevice *dev, hwaddr offset, uint64_t value,
                unsigned size)
{
    CoreSightEtm4 *s = CORESIGHT_ETM4(dev);
    bool was_enabled = etm4_enabled(s);

    /* What a slow FIFO still holds has left by the time it is reprogrammed. */
    if (!was_enabled) {
        etm4_drain(s, true);
    }

    WITH_QEMU_LOCK_GUARD(&s->lock) {
        etm4_write32(s, offset, value);
        if (size == 8) {
            etm4_write32(s, offset + 4, value >> 32);
        }
        if (etm4_enabled(s) == was_enabled) {
            return;
        }
        if (was_enabled) {
            /* Trace from a real Juno can end with an Overflow packet. */
            etm4_encode_recovery(&s->encoder);
            s->busy_reads = s->fault_drain_reads;
        } else {
            etm4_start(s);
        }
    }

    trace_coresight_etm4_state(dev->name, was_enabled ? "disabled" : "enabled");
    if (was_enabled && !s->fault_drain_reads) {
        etm4_drain(s, true);
    }
    etm4_update_cpu(s);
}

static void etm4_flush(CoreSightDevice *dev)
{
    etm4_drain(CORESIGHT_ETM4(dev), true);
}

static void etm4_sync(CoreSightDevice *dev)
{
    CoreSightEtm4 *s = CORESIGHT_ETM4(dev);

    QEMU_LOCK_GUARD(&s->lock);
    s->encoder.need_sync = true;
}

/* An enabled TRBE takes all of the trace, and the bus gets none. */
static bool etm4_forwards(CoreSightDevice *dev, unsigned port, int id)
{
    for (unsigned i = 0; i < dev->outputs->len; i++) {
        CoreSightConnection *conn = dev->outputs->pdata[i];

        if (conn->from_port == CORESIGHT_TRBE_PORT &&
            CORESIGHT_DEVICE_GET_CLASS(conn->to)->accepts(conn->to, 0, id)) {
            return port == CORESIGHT_TRBE_PORT;
        }
    }
    return true;
}

void etm4_reset(CoreSightEtm4 *s)
{
    WITH_QEMU_LOCK_GUARD(&s->lock) {
        memset(s->regs, 0, sizeof(s->regs));
        s->os_locked = !s->sysreg;
        s->busy_reads = 0;
        etm4_start(s);
    }
    etm4_update_cpu(s);
}

static void etm4_reset_hold(Object *obj, ResetType type)
{
    etm4_reset(CORESIGHT_ETM4(obj));
}

static void etm4_realize(DeviceState *dev, Error **errp)
{
    CoreSightEtm4 *s = CORESIGHT_ETM4(dev);
    ARMCPU *cpu = ARM_CPU(s->parent_obj.cpu);

    if (cpu->trace_unit) {
        error_setg(errp, "CPU %d has a trace unit already",
                   CPU(cpu)->cpu_index);
        return;
    }
    if (arm_feature(&cpu->env, ARM_FEATURE_EL3)) {
        error_setg(errp, "trace is modelled only on CPUs without EL3");
        return;
    }

    if (s->level_bits > R_TRCSTALLCTLR_LEVEL_LENGTH) {
        error_setg(errp, "stall-level-bits is 4 at the most");
        return;
    }

    if (s->parent_obj.harsh && !s->fault_drain_reads) {
        s->fault_drain_reads = CORESIGHT_HARSH_READS;
    }
    s->has_trf |= s->sysreg;
    /* Only FEAT_TRF lets software choose the CPUs' own counter. */
    if (s->parent_obj.harsh && !s->has_trf && !s->fault_clock_lead) {
        s->fault_clock_lead = HARSH_CLOCK_LEAD;
    }
    s->parent_obj.devarch = s->ete ? ETE_DEVARCH : ETM4_DEVARCH;
    s->parent_obj.devaff = cpu->mp_affinity | BIT(31);
    etm4_attach_cpu(s);
    etm4_define_sysregs(s);
}

static void etm4_init(Object *obj)
{
    CoreSightDevice *dev = CORESIGHT_DEVICE(obj);
    CoreSightEtm4 *s = CORESIGHT_ETM4(obj);

    qemu_mutex_init(&s->lock);
    qdev_init_gpio_out(DEVICE(obj), s->outputs, CORESIGHT_ETM4_OUTPUTS);
    dev->pid = CORESIGHT_ARM_PID(ETM4_PART);
    dev->devtype = DEVTYPE_CPU_TRACE;
    coresight_add_fault(dev, "bus-rate", &s->fault_bus_rate);
    coresight_add_fault(dev, "never-idle", &s->fault_never_idle);
    coresight_add_fault(dev, "ccitmin", &s->fault_ccitmin);
    coresight_add_fault(dev, "slow-drain", &s->fault_drain_reads);
    coresight_add_fault(dev, "clock-lead", &s->fault_clock_lead);
    coresight_add_counter(dev, "bytes", &s->bytes);
    coresight_add_counter(dev, "cycles", &s->cycles);
    coresight_add_counter(dev, "stall-cycles", &s->stall_cycles);
    coresight_add_counter(dev, "overflows", &s->overflows);
    coresight_add_counter(dev, "power-losses", &s->power_losses);
}

static void etm4_sysreg_init(Object *obj)
{
    CORESIGHT_ETM4(obj)->sysreg = true;
}

static void ete_init(Object *obj)
{
    CORESIGHT_ETM4(obj)->ete = true;
}

static const Property etm4_properties[] = {
    DEFINE_PROP_BOOL("stall", CoreSightEtm4, has_stall, true),
    DEFINE_PROP_BOOL("nooverflow", CoreSightEtm4, has_nooverflow, true),
    DEFINE_PROP_UINT32("stall-level-bits", CoreSightEtm4, level_bits,
                       R_TRCSTALLCTLR_LEVEL_LENGTH),
    DEFINE_PROP_BOOL("trf", CoreSightEtm4, has_trf, true),
    DEFINE_PROP_BOOL("loses-context", CoreSightEtm4, loses_context, false),
};

static void etm4_class_init(ObjectClass *klass, void *data)
{
    CoreSightDeviceClass *cc = CORESIGHT_DEVICE_CLASS(klass);

    DEVICE_CLASS(klass)->realize = etm4_realize;
    device_class_set_props(DEVICE_CLASS(klass), etm4_properties);
    RESETTABLE_CLASS(klass)->phases.hold = etm4_reset_hold;
    cc->read = etm4_read;
    cc->write = etm4_write;
    cc->wide_access = true;
    cc->unpowered = etm4_unpowered;
    cc->flush = etm4_flush;
    cc->sync = etm4_sync;
    cc->forwards = etm4_forwards;
}

static const TypeInfo etm4_types[] = {
    {
        .name = TYPE_CORESIGHT_ETM4,
        .parent = TYPE_CORESIGHT_DEVICE,
        .instance_size = sizeof(CoreSightEtm4),
        .instance_init = etm4_init,
        .class_init = etm4_class_init,
    }, {
        .name = TYPE_CORESIGHT_ETM4_SYSREG,
        .parent = TYPE_CORESIGHT_ETM4,
        .instance_init = etm4_sysreg_init,
    }, {
        .name = TYPE_CORESIGHT_ETE,
        .parent = TYPE_CORESIGHT_ETM4_SYSREG,
        .instance_init = ete_init,
    },
};

DEFINE_TYPES(etm4_types)
