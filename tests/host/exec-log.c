// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that logs the address of each instruction, and shares nothing
 * with the trace models. The guest's "logged" starts and stops it. DIR/TID gets
 * 64-bit addresses, and a 0 where that thread was switched out.
 */
#include <glib.h>
#include <qemu-plugin.h>
#include <stdio.h>
#include <string.h>

#include "../guest/logged.h"

#define MSR_CONTEXTIDR	0xd518d020
#define XZR		31

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

struct cpu {
	uint64_t logging;
	uint64_t block;
	uint32_t tid;
	GArray *log;
	GByteArray *value;
	struct qemu_plugin_register *x[XZR], *pc;
};

static struct qemu_plugin_scoreboard *cpus;
static uint32_t first_tid = UINT32_MAX;
static char *folder;

static uint64_t read_register(struct cpu *cpu, struct qemu_plugin_register *reg)
{
	g_byte_array_set_size(cpu->value, 0);
	qemu_plugin_read_register(reg, cpu->value);

	return *(uint64_t *)cpu->value->data;
}

/* One translation serves every address that its page is mapped at. */
static void on_block(unsigned int index, void *unused)
{
	struct cpu *cpu = qemu_plugin_scoreboard_find(cpus, index);

	cpu->block = read_register(cpu, cpu->pc);
}

static void on_instruction(unsigned int index, void *offset)
{
	struct cpu *cpu = qemu_plugin_scoreboard_find(cpus, index);
	uint64_t address = cpu->block + (uintptr_t)offset;

	g_array_append_val(cpu->log, address);
}

static void on_switch(unsigned int index, void *reg)
{
	struct cpu *cpu = qemu_plugin_scoreboard_find(cpus, index);
	char *path;
	FILE *file;

	if (cpu->logging) {
		path = g_strdup_printf("%s/%u", folder, cpu->tid);
		file = fopen(path, "a");
		fwrite(cpu->log->data, sizeof(uint64_t), cpu->log->len + 1, file);
		fclose(file);
		g_free(path);
		g_array_set_size(cpu->log, 0);
	}

	cpu->tid = (uintptr_t)reg == XZR ? 0 : read_register(cpu, cpu->x[(uintptr_t)reg]);
	cpu->logging = cpu->tid >= first_tid;
}

/* The rest of the marker's block is logged at addresses below 4096. */
static void on_marker(unsigned int index, void *start)
{
	struct cpu *cpu = qemu_plugin_scoreboard_find(cpus, index);

	first_tid = start ? cpu->tid : UINT32_MAX;
	cpu->logging = !!start;
	cpu->block = 0;
	g_array_set_size(cpu->log, 0);
}

static void on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	qemu_plugin_u64 logging = qemu_plugin_scoreboard_u64_in_struct(cpus, struct cpu, logging);
	struct qemu_plugin_insn *insn;
	uint32_t code;

	qemu_plugin_register_vcpu_tb_exec_cond_cb(tb, on_block, QEMU_PLUGIN_CB_R_REGS,
						  QEMU_PLUGIN_COND_NE, logging, 0, NULL);
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
		insn = qemu_plugin_tb_get_insn(tb, i);
		qemu_plugin_insn_data(insn, &code, sizeof(code));
		qemu_plugin_register_vcpu_insn_exec_cond_cb(insn, on_instruction,
							    QEMU_PLUGIN_CB_NO_REGS,
							    QEMU_PLUGIN_COND_NE, logging, 0,
							    GSIZE_TO_POINTER(4 * i));
		if ((code & ~XZR) == MSR_CONTEXTIDR)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_switch,
							       QEMU_PLUGIN_CB_R_REGS,
							       GUINT_TO_POINTER(code & XZR));
		else if (code == LOG_START || code == LOG_STOP)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_marker,
							       QEMU_PLUGIN_CB_NO_REGS,
							       GUINT_TO_POINTER(code == LOG_START));
	}
}

static void on_new_cpu(qemu_plugin_id_t id, unsigned int index)
{
	struct cpu *cpu = qemu_plugin_scoreboard_find(cpus, index);
	GArray *list = qemu_plugin_get_registers();
	qemu_plugin_reg_descriptor *regs = (void *)list->data;

	/* x0 to x30, sp, pc */
	g_assert(!strcmp(regs[XZR + 1].name, "pc"));
	for (int i = 0; i < XZR; i++)
		cpu->x[i] = regs[i].handle;
	cpu->pc = regs[XZR + 1].handle;
	cpu->log = g_array_new(true, false, sizeof(uint64_t));
	cpu->value = g_byte_array_new();
	g_array_unref(list);
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info,
					   int argc, char **argv)
{
	if (argc != 1 || !g_str_has_prefix(argv[0], "dir="))
		return -1;

	folder = g_strdup(argv[0] + strlen("dir="));
	cpus = qemu_plugin_scoreboard_new(sizeof(struct cpu));
	qemu_plugin_register_vcpu_init_cb(id, on_new_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);

	return 0;
}
