// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts instructions, for use with -icount. DIR/profile gets
 * a line of totals, then "ADDRESS VISITS INSTRUCTIONS" for each block that ran.
 * DIR/threads gets "TID INSTRUCTIONS" for what each thread completed in user
 * space, outside the vDSO, which is what the host should decode from its trace.
 *
 * If DIR/memcpy holds that function's address, the totals are the bytes that
 * modules gave it to copy, and the most instructions in a row with interrupts
 * off. Otherwise they are 0, and it runs faster.
 */
#define _GNU_SOURCE
#include <elf.h>
#include <inttypes.h>

#include "follow.h"

#define KERNEL		0xffff000000000000
#define KERNEL_IMAGE	0xffff800080000000
#define PSR_I		0x80
#define MAX_TID		32768
#define PAGE		4096
#define VDSO_NAME	"linux-vdso.so"

struct block {
	uint64_t address, length, visits, executed;
	struct block *next;
};

struct instruction {
	uint64_t address;
	struct block *block;
};

static struct thread {
	uint64_t last_address, completed;
} threads[MAX_TID];

static struct block *blocks;
static uint64_t memcpy_address, copied, longest;

static void on_block(unsigned int index, void *data)
{
	struct block *block = data;
	struct cpu *cpu;

	block->visits++;
	if (!memcpy_address)
		return;

	cpu = qemu_plugin_scoreboard_find(cpus, index);
	if (block->address == memcpy_address && read_register(cpu, 30) < KERNEL_IMAGE)
		copied += read_register(cpu, 2);

	if (block->address >= KERNEL && read_register(cpu, CPSR) & PSR_I)
		cpu->scratch += block->length;
	else
		cpu->scratch = 0;
	longest = MAX(longest, cpu->scratch);
}

/* Under -icount, a block with I/O in it is cut short and translated again. */
static void on_instruction(unsigned int index, void *data)
{
	((struct block *)data)->executed++;
}

/* An instruction that faults is begun twice in a row, and completed once. */
static void on_user_instruction(unsigned int index, void *data)
{
	struct cpu *cpu = qemu_plugin_scoreboard_find(cpus, index);
	struct thread *thread = &threads[cpu->tid % MAX_TID];
	struct instruction *instruction = data;

	instruction->block->executed++;
	thread->completed += instruction->address != thread->last_address;
	thread->last_address = instruction->address;
}

/* QEMU reuses a block wherever its page is mapped, so its address tells nothing. */
static bool is_in_vdso(struct qemu_plugin_insn *insn)
{
	void *page = (void *)((uintptr_t)qemu_plugin_insn_haddr(insn) & -PAGE);

	return page && !memcmp(page, ELFMAG, SELFMAG) &&
	       memmem(page, PAGE, VDSO_NAME, strlen(VDSO_NAME));
}

static void hook_instruction(struct qemu_plugin_insn *insn, struct block *block,
			     qemu_plugin_u64 followed)
{
	qemu_plugin_vcpu_udata_cb_t callback = on_instruction;
	void *data = block;

	if (block->address < KERNEL && !is_in_vdso(insn)) {
		struct instruction instruction = { qemu_plugin_insn_vaddr(insn), block };

		callback = on_user_instruction;
		data = g_memdup2(&instruction, sizeof(instruction));
	}
	qemu_plugin_register_vcpu_insn_exec_cond_cb(insn, callback, QEMU_PLUGIN_CB_NO_REGS,
						    QEMU_PLUGIN_COND_NE, followed, 0, data);
}

static void hook_block(struct qemu_plugin_tb *tb, qemu_plugin_u64 followed)
{
	struct block *block = g_new(struct block, 1);

	*block = (struct block) {
		.address = qemu_plugin_tb_vaddr(tb),
		.length = qemu_plugin_tb_n_insns(tb),
		.next = blocks,
	};
	blocks = block;
	qemu_plugin_register_vcpu_tb_exec_cond_cb(tb, on_block, QEMU_PLUGIN_CB_R_REGS,
						  QEMU_PLUGIN_COND_NE, followed, 0, block);
	for (size_t i = 0; i < block->length; i++)
		hook_instruction(qemu_plugin_tb_get_insn(tb, i), block, followed);
}

static void switched_out(struct cpu *cpu)
{
	cpu->scratch = 0;
}

static void write_threads(void)
{
	g_autofree char *path = g_strdup_printf("%s/threads", folder);
	FILE *file = fopen(path, "w");

	for (int tid = 0; tid < MAX_TID; tid++)
		if (threads[tid].completed)
			fprintf(file, "%d %" PRIu64 "\n", tid, threads[tid].completed);
	fclose(file);
	memset(threads, 0, sizeof(threads));
}

static void stopped(void)
{
	char *path = g_strdup_printf("%s/profile", folder), *text;
	FILE *file = fopen(path, "w");

	fprintf(file, "%" PRIu64 " %" PRIu64 "\n", copied, longest);
	for (struct block *block = blocks; block; block = block->next) {
		if (block->executed)
			fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", block->address,
				block->visits, block->executed);
		block->visits = 0;
		block->executed = 0;
	}
	fclose(file);
	g_free(path);
	copied = 0;
	longest = 0;
	write_threads();

	path = g_strdup_printf("%s/memcpy", folder);
	if (g_file_get_contents(path, &text, NULL, NULL)) {
		memcpy_address = g_ascii_strtoull(text, NULL, 10);
		g_free(text);
	}
	g_free(path);
}
