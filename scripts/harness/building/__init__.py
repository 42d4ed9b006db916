# SPDX-License-Identifier: GPL-2.0
"""Build the kernel, its modules, perf, QEMU and the guest's programs."""
