/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An encoder of ETMv4 and ETE instruction trace. It uses nothing of QEMU's,
 * so that it can be tested against a decoder on its own.
 *
 * Execution is a series of runs: instructions in a straight line, ended by a
 * branch or an exception. For each run that is traced, call
 * etm4_encode_open(), then etm4_encode_branch() or etm4_encode_exception().
 */

#ifndef HW_CORESIGHT_ETM4_ENCODER_H
#define HW_CORESIGHT_ETM4_ENCODER_H

#include "target/arm/trace-unit.h"

/* One run, with its timestamps and cycle count, never takes more than this. */
#define ETM4_MAX_RUN_BYTES      96
#define ETM4_ENCODER_BYTES      (256 + ETM4_MAX_RUN_BYTES)
#define ETM4_RETURN_STACK_DEPTH 15

typedef enum Etm4Exception {
    ETM4_EXC_CALL = 2,
    ETM4_EXC_TRAP = 3,
    ETM4_EXC_SERROR = 4,
    ETM4_EXC_INST_DEBUG = 6,
    ETM4_EXC_DATA_DEBUG = 7,
    ETM4_EXC_ALIGNMENT = 10,
    ETM4_EXC_INST_FAULT = 11,
    ETM4_EXC_DATA_FAULT = 12,
    ETM4_EXC_IRQ = 14,
    ETM4_EXC_FIQ = 15,
} Etm4Exception;

typedef struct Etm4Options {
    bool ete;
    bool context_id;
    bool vmid;
    bool return_stack;
    bool branch_broadcast;
    uint32_t cycle_threshold;       /* 0: no cycle counts */
    uint32_t sync_period;           /* in bytes; 0: only on request */
} Etm4Options;

typedef struct Etm4Context {
    uint32_t el;
    uint32_t context_id;
    uint32_t vmid;
} Etm4Context;

typedef struct Etm4Encoder {
    Etm4Options options;

    /* The output. The caller takes it, and then sets @length to 0. */
    uint8_t bytes[ETM4_ENCODER_BYTES];
    uint32_t length;
    uint64_t total;
    uint64_t total_at_sync;

    /* What the next run owes the decoder. The caller may set @need_sync. */
    bool need_overflow;
    bool need_sync;
    bool need_trace_on;
    bool need_address;
    bool may_pop;                   /* the return stack has the address */

    /* What the decoder knows */
    Etm4Context context;
    uint64_t addresses[3];          /* newest first */
    uint64_t timestamp;
    bool knows_timestamp;
    uint64_t returns[ETM4_RETURN_STACK_DEPTH];
    unsigned return_top;
    unsigned return_count;

    /* Not yet in a packet */
    uint32_t atoms;                 /* oldest in bit 0; 1 is E */
    unsigned atom_count;
    uint32_t cycles;
} Etm4Encoder;

void etm4_encoder_init(Etm4Encoder *e, const Etm4Options *options);

/*
 * Begin a run at @start. Returns true if it sent a context, after which perf
 * has lost track of time and needs a timestamp.
 */
bool etm4_encode_open(Etm4Encoder *e, uint64_t start, Etm4Context context,
                      bool ends_in_exception);
void etm4_encode_branch(Etm4Encoder *e, uint64_t pc, uint64_t target,
                        ARMBranchKind kind);
void etm4_encode_exception(Etm4Encoder *e, Etm4Exception type,
                           uint64_t return_address);

/* The cycles that the run just ended took */
void etm4_encode_cycles(Etm4Encoder *e, uint32_t cycles);
void etm4_encode_timestamp(Etm4Encoder *e, uint64_t time);

/* Execution goes on untraced: by choice, or for want of room. */
void etm4_encode_gap(Etm4Encoder *e);
void etm4_encode_overflow(Etm4Encoder *e);
/* The FIFO has room again, so an overflow can be told of. */
void etm4_encode_recovery(Etm4Encoder *e);

/* Put the pending atoms in a packet. */
void etm4_encoder_flush(Etm4Encoder *e);

#endif
