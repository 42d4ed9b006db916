# SPDX-License-Identifier: GPL-2.0
"""Get Linux, QEMU and the guest's root from Debian."""
