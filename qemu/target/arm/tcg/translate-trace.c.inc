/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The calls to a trace unit that translate-a64.c adds to each P0 instruction
 *
 * A P0 instruction is the last of its TB, so the unit may read the clock and
 * raise interrupts under icount.
 */

static ARMBranchKind trace_classify(uint32_t insn)
{
    if ((insn & 0x7c000000) == 0x14000000) {            /* B, BL */
        return insn >> 31 ? ARM_BRANCH_DIRECT_CALL : ARM_BRANCH_DIRECT;
    }
    if ((insn & 0x7c000000) == 0x34000000) {            /* CB(N)Z, TB(N)Z */
        return ARM_BRANCH_NOT_TAKEN;
    }
    if ((insn & 0xff000000) == 0x54000000) {            /* B.cond, BC.cond */
        return (insn & 0xe) == 0xe ? ARM_BRANCH_DIRECT : ARM_BRANCH_NOT_TAKEN;
    }
    if ((insn & 0xfffff0ff) == 0xd50330df) {
        return ARM_BRANCH_ISB;
    }
    if ((insn & 0xfe000000) == 0xd6000000) {
        /* The bit above these three only selects a form with PAC. */
        switch (extract32(insn, 21, 3)) {
        case 0:
            return ARM_BRANCH_INDIRECT;
        case 1:
            return ARM_BRANCH_INDIRECT_CALL;
        case 2:
            return ARM_BRANCH_RETURN;
        case 4:
            return ARM_BRANCH_ERET;
        }
    }
    return ARM_BRANCH_NONE;
}

/* TBs are position-independent, and a branch loses its own PC: copy it now. */
static void gen_trace_before_insn(DisasContext *s)
{
    s->trace_kind = s->traced ? trace_classify(s->insn) : ARM_BRANCH_NONE;
    if (s->trace_kind != ARM_BRANCH_NONE) {
        s->trace_pc = tcg_temp_new_i64();
        gen_pc_plus_diff(s, s->trace_pc, 0);
    }
}

/* A conditional branch leaves by slot 1 when it is taken. */
static void gen_trace_goto_tb(DisasContext *s, int slot, int64_t diff)
{
    ARMBranchKind kind = s->trace_kind;
    TCGv_i64 target;

    if (kind == ARM_BRANCH_NONE) {
        return;
    }
    if (kind == ARM_BRANCH_NOT_TAKEN && slot == 1) {
        kind = ARM_BRANCH_DIRECT;
    }
    target = tcg_temp_new_i64();
    tcg_gen_addi_i64(target, s->trace_pc, diff);
    gen_helper_trace_branch(tcg_env, s->trace_pc, target,
                            tcg_constant_i32(kind));
}

/* An indirect branch that trapped, or is undefined, has ended the TB. */
static void gen_trace_after_insn(DisasContext *s)
{
    if (s->trace_kind >= ARM_BRANCH_INDIRECT &&
        s->base.is_jmp != DISAS_NORETURN) {
        gen_helper_trace_branch(tcg_env, s->trace_pc, cpu_pc,
                                tcg_constant_i32(s->trace_kind));
    }
    s->trace_kind = ARM_BRANCH_NONE;
}
