/* SPDX-License-Identifier: GPL-2.0 */
/* Hints that do nothing, but that the QEMU plugins look for */
#define LOG_ALL		0xd5032fbf
#define LOG_START	0xd5032fdf
#define LOG_STOP	0xd5032fff
