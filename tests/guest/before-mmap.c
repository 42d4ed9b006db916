// SPDX-License-Identifier: GPL-2.0
/*
 * before-mmap PROGRAM ARG...: run the program, and hold it at its first shared,
 * writable mmap() while the shell command in $BEFORE_MMAP runs. For perf
 * record, that is after it has read sysfs and before the kernel makes paths.
 */
#include <err.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct ptrace_syscall_info call;
	pid_t child = fork();
	int status;

	if (!child) {
		syscall(SYS_ptrace, PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}

	wait(&status);
	syscall(SYS_ptrace, PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD);
	do {
		syscall(SYS_ptrace, PTRACE_SYSCALL, child, 0, 0);
		if (wait(&status) < 0 || !WIFSTOPPED(status))
			errx(1, "%s mapped nothing", argv[1]);
		syscall(SYS_ptrace, PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call);
	} while (call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.nr != SYS_mmap ||
		 !(call.entry.args[2] & PROT_WRITE) || call.entry.args[3] != MAP_SHARED);

	if (system(getenv("BEFORE_MMAP")))
		errx(1, "$BEFORE_MMAP failed");

	syscall(SYS_ptrace, PTRACE_DETACH, child, 0, 0);
	wait(&status);

	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
