# SPDX-License-Identifier: GPL-2.0-or-later
system_ss.add(when: 'CONFIG_CORESIGHT', if_true: files(
  'bus.c',
  'device.c',
))

# The parts that belong to a CPU, and so need its header
specific_ss.add(when: ['CONFIG_CORESIGHT', 'TARGET_AARCH64'], if_true: files(
))
