/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ETMv4 instruction trace packets
 *
 * Reference: Arm Embedded Trace Macrocell Architecture Specification ETMv4.0
 * to ETMv4.6 (IHI 0064), chapter 6.
 *
 * An address is owed after an indirect branch but sent only when the next run
 * opens, so code that is filtered out leaves no address behind.
 *
 * Left out: speculation, Q elements, conditional and data trace, events, and
 * atom formats 4 and 5.
 */

#include "qemu/osdep.h"
#include "etm4-encoder.h"

enum {
    PKT_EXTENSION = 0x00,
    PKT_TRACE_INFO = 0x01,
    PKT_TIMESTAMP = 0x02,
    PKT_TRACE_ON = 0x04,
    PKT_EXCEPTION = 0x06,
    PKT_EXCEPTION_RETURN = 0x07,
    PKT_CYCLES_F2 = 0x0c,
    PKT_CYCLES_F1 = 0x0e,
    PKT_CYCLES_F3 = 0x10,
    PKT_ADDRESS_CONTEXT_64 = 0x85,
    PKT_ADDRESS_MATCH = 0x90,
    PKT_ADDRESS_SHORT = 0x95,
    PKT_ADDRESS_32 = 0x9a,
    PKT_ADDRESS_64 = 0x9d,
    PKT_ATOM_F6 = 0xc0,
    PKT_ATOM_F2 = 0xd8,
    PKT_ATOM_F1 = 0xf6,
    PKT_ATOM_F3 = 0xf8,
};

#define EXTENSION_OVERFLOW  0x05
#define ASYNC_ZEROS         11
#define ASYNC_END           0x80
#define MORE                0x80    /* another byte of this field follows */
#define TINFO_INFO          0x01
#define TINFO_THRESHOLD     0x08
#define INFO_CYCLES         0x01
#define CONTEXT_AARCH64     0x10
#define CONTEXT_NONSECURE   0x20
#define CONTEXT_VMID        0x40
#define CONTEXT_CID         0x80
#define ATOM_F6_ENDS_IN_N   0x20
#define ATOM_F6_MIN         4
#define ATOM_F6_MAX         24

static void put(Etm4Encoder *e, uint8_t byte)
{
    assert(e->length < sizeof(e->bytes));
    e->bytes[e->length++] = byte;
    e->total++;
}

static void put_le(Etm4Encoder *e, uint64_t value, int bytes)
{
    for (; bytes; bytes--, value >>= 8) {
        put(e, value);
    }
}

static void put_number(Etm4Encoder *e, uint32_t value)
{
    for (; value >= MORE; value >>= 7) {
        put(e, value | MORE);
    }
    put(e, value);
}

void etm4_encoder_flush(Etm4Encoder *e)
{
    static const uint8_t headers[ATOM_F6_MIN] = {
        0, PKT_ATOM_F1, PKT_ATOM_F2, PKT_ATOM_F3
    };
    unsigned count = e->atom_count;

    if (count >= ATOM_F6_MIN) {
        put(e, PKT_ATOM_F6 | (count - ATOM_F6_MIN) |
               (e->atoms >> (count - 1) ? 0 : ATOM_F6_ENDS_IN_N));
    } else if (count) {
        put(e, headers[count] | e->atoms);
    }
    e->atoms = e->atom_count = 0;
}

/* More than three atoms share a packet only if all but the last are E. */
static void put_atom(Etm4Encoder *e, bool executed)
{
    e->atoms |= (uint32_t)executed << e->atom_count++;
    if (e->atom_count == ATOM_F6_MAX ||
        (e->atom_count >= 3 && e->atoms != (1u << e->atom_count) - 1)) {
        etm4_encoder_flush(e);
    }
}

static void put_header(Etm4Encoder *e, uint8_t header)
{
    etm4_encoder_flush(e);
    put(e, header);
}

static void remember_address(Etm4Encoder *e, uint64_t address)
{
    e->addresses[2] = e->addresses[1];
    e->addresses[1] = e->addresses[0];
    e->addresses[0] = address;
}

static void put_long_address(Etm4Encoder *e, uint8_t header, uint64_t address,
                             int bytes)
{
    put_header(e, header);
    put(e, address >> 2 & 0x7f);
    put(e, address >> 9 & 0x7f);
    put_le(e, address >> 16, bytes - 2);
}

static void put_address(Etm4Encoder *e, uint64_t address)
{
    uint64_t changed = address ^ e->addresses[0];
    int match = 0;

    while (match < 3 && e->addresses[match] != address) {
        match++;
    }

    if (match < 3) {
        put_header(e, PKT_ADDRESS_MATCH + match);
    } else if (changed >> 32) {
        put_long_address(e, PKT_ADDRESS_64, address, 8);
    } else if (changed >> 17) {
        put_long_address(e, PKT_ADDRESS_32, address, 4);
    } else if (changed >> 9) {
        put_header(e, PKT_ADDRESS_SHORT);
        put(e, address >> 2 | MORE);
        put(e, address >> 9);
    } else {
        put_header(e, PKT_ADDRESS_SHORT);
        put(e, address >> 2 & 0x7f);
    }
    remember_address(e, address);
}

static void put_address_context(Etm4Encoder *e, uint64_t address,
                                Etm4Context context)
{
    put_long_address(e, PKT_ADDRESS_CONTEXT_64, address, 8);
    put(e, context.el | CONTEXT_AARCH64 | CONTEXT_NONSECURE |
           (e->options.vmid ? CONTEXT_VMID : 0) |
           (e->options.context_id ? CONTEXT_CID : 0));
    put_le(e, context.vmid, e->options.vmid ? 4 : 0);
    put_le(e, context.context_id, e->options.context_id ? 4 : 0);
    remember_address(e, address);
    e->context = context;
}

/* A decoder can start here, so nothing after may lean on what came before. */
static void put_sync(Etm4Encoder *e)
{
    etm4_encoder_flush(e);
    e->total_at_sync = e->total;
    put_le(e, 0, ASYNC_ZEROS);
    put(e, ASYNC_END);
    put(e, PKT_TRACE_INFO);
    if (e->options.cycle_threshold) {
        put(e, TINFO_INFO | TINFO_THRESHOLD);
        put(e, INFO_CYCLES);
        put_number(e, e->options.cycle_threshold);
    } else {
        put(e, TINFO_INFO);
        put(e, 0);
    }
    memset(e->addresses, 0, sizeof(e->addresses));
    e->knows_timestamp = false;
}

void etm4_encoder_init(Etm4Encoder *e, const Etm4Options *options)
{
    *e = (Etm4Encoder) {
        .options = *options, .need_sync = true, .need_trace_on = true,
    };
}

void etm4_encode_recovery(Etm4Encoder *e)
{
    if (e->need_overflow) {
        put_header(e, PKT_EXTENSION);
        put(e, EXTENSION_OVERFLOW);
    }
    e->need_overflow = false;
}

bool etm4_encode_open(Etm4Encoder *e, uint64_t start, Etm4Context context,
                      bool ends_in_exception)
{
    uint32_t period = e->options.sync_period;
    bool sync = e->need_sync ||
                (period && e->total - e->total_at_sync >= period);
    bool restart = sync || e->need_trace_on;
    bool send_context;

    context.context_id = e->options.context_id ? context.context_id : 0;
    context.vmid = e->options.vmid ? context.vmid : 0;
    send_context = restart || memcmp(&context, &e->context, sizeof(context));

    etm4_encode_recovery(e);
    if (sync) {
        put_sync(e);
    }
    if (e->need_trace_on) {
        put_header(e, PKT_TRACE_ON);
    }
    if (restart) {
        e->return_count = 0;
    }

    if (send_context) {
        put_address_context(e, start, context);
    } else if (e->may_pop && !ends_in_exception) {
        e->return_top += ETM4_RETURN_STACK_DEPTH - 1;
        e->return_top %= ETM4_RETURN_STACK_DEPTH;
        e->return_count--;
    } else if (e->need_address) {
        put_address(e, start);
    }

    e->need_sync = e->need_trace_on = false;
    e->need_address = e->may_pop = false;
    return send_context;
}

static void push_return(Etm4Encoder *e, uint64_t address)
{
    e->return_top = (e->return_top + 1) % ETM4_RETURN_STACK_DEPTH;
    e->returns[e->return_top] = address;
    e->return_count += e->return_count < ETM4_RETURN_STACK_DEPTH;
}

void etm4_encode_branch(Etm4Encoder *e, uint64_t pc, uint64_t target,
                        ARMBranchKind kind)
{
    put_atom(e, kind != ARM_BRANCH_NOT_TAKEN);

    switch (kind) {
    case ARM_BRANCH_DIRECT_CALL:
        push_return(e, pc + 4);
        e->need_address = e->options.branch_broadcast;
        break;
    case ARM_BRANCH_DIRECT:
        e->need_address = e->options.branch_broadcast;
        break;
    case ARM_BRANCH_INDIRECT_CALL:
        push_return(e, pc + 4);
        e->need_address = true;
        break;
    case ARM_BRANCH_RETURN:
        e->may_pop = e->options.return_stack && !e->options.branch_broadcast &&
                     e->return_count && e->returns[e->return_top] == target;
        e->need_address = true;
        break;
    case ARM_BRANCH_ERET:
        if (!e->options.ete) {
            put_header(e, PKT_EXCEPTION_RETURN);
        }
        e->need_address = true;
        break;
    case ARM_BRANCH_INDIRECT:
        e->need_address = true;
        break;
    default:
        break;
    }
}

void etm4_encode_exception(Etm4Encoder *e, Etm4Exception type,
                           uint64_t return_address)
{
    put_header(e, PKT_EXCEPTION);
    put(e, type << 1 | 1);
    put_address(e, return_address);
    e->need_address = true;
}

void etm4_encode_cycles(Etm4Encoder *e, uint32_t cycles)
{
    uint32_t threshold = e->options.cycle_threshold, excess;

    if (!threshold) {
        return;
    }
    e->cycles += cycles;
    if (e->cycles < threshold) {
        return;
    }

    excess = e->cycles - threshold;
    e->cycles = 0;
    if (excess < 4) {
        put_header(e, PKT_CYCLES_F3 | excess);
    } else if (excess < 16) {
        put_header(e, PKT_CYCLES_F2);
        put(e, excess);
    } else {
        put_header(e, PKT_CYCLES_F1);
        put_number(e, excess);
    }
}

/* Seven bits to a byte, as far as the highest that changed; the ninth has 8. */
void etm4_encode_timestamp(Etm4Encoder *e, uint64_t time)
{
    uint64_t changed = e->knows_timestamp ? time ^ e->timestamp : UINT64_MAX;
    int bytes = 1;

    e->timestamp = time;
    e->knows_timestamp = true;
    put_header(e, PKT_TIMESTAMP);
    for (; changed >= MORE && bytes < 9; bytes++, changed >>= 7, time >>= 7) {
        put(e, time | MORE);
    }
    put(e, bytes == 9 ? time : time & 0x7f);
}

void etm4_encode_gap(Etm4Encoder *e)
{
    e->need_trace_on = true;
    e->cycles = 0;
}

void etm4_encode_overflow(Etm4Encoder *e)
{
    etm4_encode_gap(e);
    e->need_overflow = e->need_sync = true;
}
