#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# stress SECONDS SEED: do everything to CoreSight at once, on a board with four
# CPUs. Any step may be refused. Each prints its name when it is not. When the
# time is up, all go on until each kind has been done, for at most GRACE more.

D=/sys/bus/coresight/devices
GRACE=600
kinds=(record event sysfs look reload hotplug)
drivers=(etm4x funnel replicator tmc tpiu cti)

record()
{
	local sinks=('' '' @tmc_etf0 @tmc_etr0 drain "drain,zerocopy")
	local modes=(--per-thread -a "-C $((RANDOM % 4))")

	# shellcheck disable=SC2086
	perf record -N -o "/tmp/stress.$BASHPID" -m 4,64K ${modes[RANDOM % 3]} \
		-e "cs_etm/${sinks[RANDOM % 6]}/u" busy -s 300
}

event()
{
	open-event
}

sysfs()
{
	local source=$D/etm$((RANDOM % 4))/enable_source

	echo 1 >"$source" && echo 0 >"$source"
}

look()
{
	lscoresight --json
}

reload()
{
	local driver=coresight-${drivers[RANDOM % ${#drivers[@]}]}

	rmmod "$driver" && modprobe "$driver"
}

hotplug()
{
	local online=/sys/devices/system/cpu/cpu$((1 + RANDOM % 3))/online

	echo 0 >"$online" && echo 1 >"$online"
}

finished()
{
	local kind

	((SECONDS < seconds)) && return 1
	((SECONDS >= seconds + GRACE)) && return 0
	for kind in "${kinds[@]}"; do
		[ -e "$marks/$kind" ] || return 1
	done
}

worker()
{
	local step

	RANDOM=$((seed * 100 + $# + ${#1}))
	until finished; do
		for step; do
			"$step" >/dev/null 2>&1 && echo "$step" && : >"$marks/$step"
		done
		sleep "0.$((RANDOM % 5))"
	done
}

seconds=$1 seed=$2 marks=$(mktemp -d)
worker record &
worker event sysfs &
worker look reload reload &
worker hotplug sysfs event &
wait
