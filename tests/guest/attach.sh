#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# attach PERF-RECORD... -- PROGRAM -w ARG...
# Start a program that waits with its threads made, attach perf, and let it go.
# $MEANWHILE, if set, is run in between.
set -e

perf=()
while [ "$1" != -- ]; do
	perf+=("$1")
	shift
done
shift

dir=$(mktemp -d)
mkfifo "$dir"/{go,ready,control,ack}
exec 3<>"$dir/go" 4<>"$dir/ready" 5<>"$dir/control" 6<>"$dir/ack"

"$@" <&3 >&4 &
program=$!
read -r -u 4 _

"${perf[@]}" -p $program --control fd:5,6 &
recorder=$!
echo ping >&5
until read -r -t 1 -u 6 _; do
	kill -0 $recorder 2>/dev/null || { kill $program; exit 1; }
done

RECORDER=$recorder bash -ec "$MEANWHILE"
echo >&3
wait $program
wait $recorder
