/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How an AArch64 CPU shows its branches to a trace unit
 *
 * Code is translated twice, with hooks and without, and a TB flag tells the
 * two apart. So untraced code runs as it always did, and turning trace on or
 * off, which perf does at each context switch, flushes nothing.
 *
 * Exceptions need no hook here: a unit uses the EL change hooks.
 */

#ifndef TARGET_ARM_TRACE_UNIT_H
#define TARGET_ARM_TRACE_UNIT_H

/* The instructions that ETMv4 calls P0 */
typedef enum ARMBranchKind {
    ARM_BRANCH_NONE,
    ARM_BRANCH_NOT_TAKEN,
    ARM_BRANCH_DIRECT,
    ARM_BRANCH_DIRECT_CALL,
    ARM_BRANCH_ISB,
    ARM_BRANCH_INDIRECT,
    ARM_BRANCH_INDIRECT_CALL,
    ARM_BRANCH_RETURN,
    ARM_BRANCH_ERET,
} ARMBranchKind;

typedef struct ARMTraceUnit ARMTraceUnit;

struct ARMTraceUnit {
    /*
     * A bit for each exception level whose branches are wanted. Only the
     * CPU's own thread may change it, and must then rebuild the hflags.
     */
    uint8_t levels;
    /* Called once the branch has executed, in the CPU's thread, without BQL */
    void (*branch)(ARMTraceUnit *unit, uint64_t pc, uint64_t target,
                   ARMBranchKind kind);
};

static inline bool arm_trace_unit_wants(const ARMTraceUnit *unit, int el)
{
    return unit && (unit->levels >> el & 1);
}

#endif
