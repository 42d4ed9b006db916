# SPDX-License-Identifier: GPL-2.0
"""How much memory the guest's kernel is using."""

import re

# Prints what kernel_memory() takes
SHOW_MEMORY = "cat /proc/meminfo /proc/zoneinfo"


def kernel_memory(text: str) -> int:
    """The KiB that are neither free, nor cached, nor a program's"""
    total, *others = (int(re.findall(rf"(?m)^{name}: +(\d+)", text)[0])
                      for name in ("MemTotal", "MemFree", "Cached",
                                   "AnonPages", "SReclaimable"))
    pooled = 4 * sum(map(int, re.findall(r" count: +(\d+)", text)))
    return total - sum(others) - pooled
