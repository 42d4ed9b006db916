# SPDX-License-Identifier: GPL-2.0
"""Turn the repository into commits, and commits back into it."""
