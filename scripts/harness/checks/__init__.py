# SPDX-License-Identifier: GPL-2.0
"""The static checks, and the builds and documents that check-all adds."""
