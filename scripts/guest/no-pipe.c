// SPDX-License-Identifier: GPL-2.0
/*
 * no-pipe COMMAND...: run it with a socket as its stdout, and pass that on.
 * Given a pipe, "perf record" would write its recording there.
 */
#include <err.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char data[1 << 16];
	int ends[2], status;
	ssize_t size;
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(125, "socketpair");

	child = fork();
	if (child < 0)
		err(125, "fork");
	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}

	close(ends[1]);
	while ((size = read(ends[0], data, sizeof(data))) > 0) {
		if (!fwrite(data, size, 1, stdout) || fflush(stdout))
			err(125, "write");
	}

	waitpid(child, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
