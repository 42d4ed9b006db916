/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An ETM's output FIFO, in front of a slow trace bus
 *
 * With fault-bus-rate set, the FIFO empties at that many bytes for each 1000
 * cycles, a cycle being one instruction. Only its fill level is modelled: the
 * bytes that it admits reach the sink as usual, and a stall is counted in
 * cycles, not waited for. So the results do not depend on the host's speed.
 */

#include "qemu/osdep.h"
#include "etm4.h"

#define MILLI           1000
#define FIFO_BYTES      64
#define FIFO_SIZE       (FIFO_BYTES * MILLI)
#define STALL_LEVELS    16

/* After an overflow, trace resumes once the FIFO is empty. */
bool etm4_fifo_admits(CoreSightEtm4 *s, uint32_t cycles)
{
    Etm4Fifo *fifo = &s->fifo;
    uint64_t rate = s->fault_bus_rate;

    fifo->backlog -= rate ? MIN(fifo->backlog, rate * cycles) : fifo->backlog;
    fifo->overflowed = fifo->overflowed && fifo->backlog;
    return !fifo->overflowed;
}

uint32_t etm4_fifo_queue(CoreSightEtm4 *s)
{
    uint32_t control = s->regs[R_TRCSTALLCTLR];
    uint32_t rate = s->fault_bus_rate, stall;
    Etm4Fifo *fifo = &s->fifo;
    uint64_t bytes = s->encoder.total - fifo->bytes_seen;
    uint64_t limit = FIFO_SIZE;

    fifo->bytes_seen = s->encoder.total;
    if (!rate) {
        return 0;
    }

    /* A stall comes too late for a burst larger than the room it keeps free. */
    fifo->backlog += bytes * MILLI;
    if (fifo->backlog > FIFO_SIZE &&
        !FIELD_EX32(control, TRCSTALLCTLR, NOOVERFLOW)) {
        fifo->overflowed = true;
        s->overflows++;
        etm4_encode_overflow(&s->encoder);
        return 0;
    }

    if (FIELD_EX32(control, TRCSTALLCTLR, ISTALL)) {
        limit -= FIFO_SIZE / STALL_LEVELS *
                 FIELD_EX32(control, TRCSTALLCTLR, LEVEL);
    }
    if (fifo->backlog <= limit) {
        return 0;
    }
    stall = DIV_ROUND_UP(fifo->backlog - limit, rate);
    fifo->backlog = limit;
    s->stall_cycles += stall;
    return stall;
}
