/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The helper through which translated code reaches a trace unit */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"

void HELPER(trace_branch)(CPUARMState *env, uint64_t pc, uint64_t target,
                          uint32_t kind)
{
    ARMTraceUnit *unit = env_archcpu(env)->trace_unit;

    unit->branch(unit, pc, target, kind);
}
