/* SPDX-License-Identifier: GPL-2.0 */
/*
 * logged-exec [-a] PATH ARG...: as `logged`, but with no C library to start. The
 * log begins within a few instructions of a trace that begins at exec.
 */
#include <asm/unistd.h>

#include "logged.h"

	.global	_start
_start:
	ldr	x2, [sp]		/* argc */
	add	x1, sp, #16		/* argv + 1 */
	add	x2, x1, x2, lsl #3	/* envp */
	ldr	x0, [x1]
	cbz	x0, fail
	ldrb	w3, [x0]
	cmp	w3, #'-'
	b.eq	all
	.inst	LOG_START
	b	exec
all:
	.inst	LOG_ALL
	ldr	x0, [x1, #8]!
exec:
	mov	x8, #__NR_execve
	svc	#0
fail:
	mov	x0, #127
	mov	x8, #__NR_exit
	svc	#0
