#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# await CONDITION: wait, for at most two minutes, until that command succeeds.

until eval "$1"; do
	if ((SECONDS > 120)); then
		echo "await: gave up on: $1" >&2
		exit 1
	fi
	sleep 0.05
done
