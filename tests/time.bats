#!/usr/bin/env bats
# All of a thread's time: the calls that block, the samples, and what a hold or a root cause consisted of.
# Programs compute for a known CPU time, so that a loaded machine only makes waits longer.

# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

MS=1000000

# reported FILTER [OPTION...]
reported() {
	tracereport --json "${@:2}" out.trace 2>/dev/null | jq -c "def has(\$name): any(.stack[]?; .function == \$name); $1"
}

teardown() {
	[[ ! ${launcher-} ]] || kill -KILL "$(child_of "$launcher" states)" 2>/dev/null || true
}

parts_add_up() {
	same "$(reported '[.time.threads[] | .wall_ns == .running_ns + .runnable_ns + .blocked_ns + .unknown_ns] | unique' --time "$@")" '[true]'
	same "$(reported '[(.root_causes[] | [.cost_ns, .during]), (.critical_path.sites[] | [.time_ns, .during]),
		(.locks[]?.holders[] | [.caused_wait_ns, .during]) | select(.[0] != ([.[1][]?.time_ns] | add // 0))]' --path --locks "$@")" '[]'
}

# blames LABEL PATTERN: the long wait has that pattern, and the computing in make_result is its root cause.
blames() {
	same "$1 $(reported "[([.wait_states[] | select(.wait_ns > 75 * $MS) | .pattern] | unique),
		([.root_causes[].during[] | select(.state == \"running\" and has(\"make_result\")) | .time_ns] | add > 50 * $MS)]" --waits --path)" \
		"$1 [[\"$2\"],true]"
	parts_add_up
}

@test "a wait on any channel is blamed on the thread or the process that ended it" {
	compile time/channels.c
	while read -r name pattern; do
		for side in "" process; do
			record ./channels "$name" $side
			blames "$name $side" "$pattern"
			same "$name $(reported '.time.blocking[0] | has("await_result")' --time)" "$name true"
		done
	done < <(./channels)
}

@test "the waits of the C++ library and once-only initialisers have their causes" {
	compile time/standard.cpp -std=c++20
	for row in future:futex_wait latch:futex_wait atomic:futex_wait {call_once,pthread_once,static}:once_wait; do
		record ./standard "${row%:*}"
		blames "${row%:*}" "${row#*:}"
	done
}

# bats test_tags=full
@test "OpenMP's ordered and doacross wait for the iteration before, in both runtimes" {
	need clang
	for compiler in gcc clang; do
		COMPILER=$compiler compile time/turns.c -fopenmp
		for name in ordered doacross; do
			record ./turns $name
			blames "$compiler $name" "omp_$name"
		done
	done
}

@test "running time is the kernel's, and divides among functions as they spent it" {
	compile time/states.c
	counted=$(record ./states mixed)
	same "$(reported "(.time.running_ns / $counted - 1 | fabs < 0.03)" --time)" true
	same "$(reported '.time | [.functions[:2][].function], (.functions[0].time_ns / .running_ns - 0.75 | fabs < 0.1)' --time)" \
		$'["three_parts","one_part"]\ntrue'
	same "$(reported ".time.blocking[0] | [.function, .count, has(\"back_off\"), .wait_ns >= 300 * $MS]" --time)" '["nanosleep",1,true,true]'
	parts_add_up
	parts_add_up --from 100ms --to 700ms
	same "$(reported '.time.wall_ns / 1000 | floor * 1000' --time --from 100ms --to 700ms)" $((600 * MS))
}

@test "threads that share a core are runnable, not blocked" {
	compile time/states.c
	record ./states crowded
	same "$(reported "[.time.threads[] | select(.tid != .pid)] | [length, (map(.runnable_ns) | add > 1200 * $MS),
		(map(.blocked_ns + .unknown_ns) | add) < (map(.wall_ns) | add) / 10]" --time)" '[4,true,true]'
}

@test "a holder's time under the lock is told apart from its other time" {
	compile time/states.c
	record ./states holder
	same "$(reported ".locks[0].holders[0].during | [(map(select(.state == \"blocked\" and has(\"back_off\")).time_ns) | add > 250 * $MS),
		(map(select(.state == \"running\" and has(\"one_part\")).time_ns) | add > 100 * $MS), any(has(\"three_parts\"))]" --locks)" \
		'[true,true,false]'
	parts_add_up
}

@test "time in a wait that no wrapper sees is blocked, and without samples it is unknown" {
	compile time/states.c
	record ./states unseen
	same "$(reported ".time | [.blocked_ns > 300 * $MS, .running_ns < 100 * $MS]" --time)" '[true,true]'
	record --mask -cpu ./states unseen
	same "$(reported ".time | [.unknown_ns >= 400 * $MS, .running_ns, .blocked_ns]" --time)" '[true,0,0]'
	contains "$(tracereport --time out.trace 2>&1)" "the class cpu was not recorded"
}

is_stuck_in() {
	[[ $(reported '.blocked[0].kind' --hangs) == "\"$1\"" ]]
}

@test "the call that a killed program was stuck in is on disk" {
	compile time/states.c
	mkfifo fifo
	tracerun -q -o out.trace ./states stuck &
	launcher=$!
	await is_stuck_in pipe
	kill -KILL "$(child_of $! states)" $!
	wait $! || true
	same "$(reported '.blocked[0] | [.kind, (.waits_for | endswith("/fifo")), has("stuck")]' --hangs)" '["pipe",true,true]'
}

@test "a thread that hangs past every wrapper is named as blocked" {
	compile time/states.c
	tracerun -q -o out.trace ./states stuck_unseen &
	launcher=$!
	await is_stuck_in unseen
	kill -KILL "$(child_of $! states)"
	wait $! || true
	is_stuck_in unseen
	same "$(reported '.time | .blocked_ns > .running_ns' --time)" true
}

@test "calls that do not block are no events" {
	compile time/states.c
	record ./states copy
	(($(count block_begin) < 10 && $(count wake) == 0))
	same "$(reported '.time.cpu[0] | has("copy")' --time)" true
}

@test "--production keeps long waits and the samples" {
	compile time/states.c
	record ./states short_naps
	all=$(count block_begin)
	record --production ./states short_naps
	(($(count block_begin) < all / 2))
	same "$(reported '.time | [any(.blocking[]; has("back_off")), .functions[0].function]' --time)" '[true,"one_part"]'
}

@test "--production follows a socket again once it blocks, also through a duplicate" {
	compile time/socket_mode.c
	for way in fcntl ioctl; do
		record --production ./socket_mode $way
		same "$(reported '[.time.blocking[] | select(has("reply_await")) | [.function, .count]]' --time)" '[["read",1]]'
	done
}

@test "a pipeline's critical path runs through its slow stage" {
	head -c 3000000 /dev/urandom >data
	record sh -c 'cat data | xz -1 | wc -c'
	same "$(reported '.critical_path.threads[0].command' --path)" '"xz -1"'
	parts_add_up
}

@test "exports weigh stacks by running, blocked, wall and critical-path time" {
	compile time/states.c
	record ./states mixed
	total() {
		traceexport --format folded --metric "$1" -o - out.trace | awk -v name="$2" '$0 ~ name {sum += $NF} END {printf "%d", sum}'
	}
	agree "$(total cpu-time .)" "$(reported '[.time.cpu[].time_ns] | add' --time)"
	agree "$(total blocked-time back_off)" "$(reported '.time.blocking[0].wait_ns' --time)"
	agree "$(total wall-time .)" "$(($(total cpu-time .) + $(total blocked-time .)))"
	(($(total critical-path three_parts) > 400 * MS && $(total critical-path back_off) > 250 * MS))
}

@test "timelines draw a blocking call, and an arrow from the write that ended it" {
	compile time/channels.c
	record ./channels read process
	traceexport --format chrome -o out.json out.trace
	same "$(jq -c "[.traceEvents[] | select(.dur > 75000 and (.name | test(\"read\")))] | length" out.json)" 1
	same "$(jq -c '[.traceEvents[] | select(.ph == "s" or .ph == "f") | .pid] | unique | length' out.json)" 2
}

@test "a trace of format 1 has unknown time, and no running time" {
	same "$(tracereport --json --time "$ROOT"/tests/fixture/version-1 2>/dev/null | jq -c '.time | [.running_ns, .unknown_ns > 0]')" '[0,true]'
}

@test "docs/idle-cpu.md leads to the call under the lock" {
	ln -s "$ROOT/docs" docs
	sed -n 's/^\$ //p' docs/idle-cpu.md >commands
	bash -e commands </dev/null >printed
	(($(tracedump --event block_begin journal.trace | wc -l) > 500)) || skip "fsync does not block on this file system"
	same "$(tracereport --json --locks journal.trace | jq -c '.locks[0].holders[0].during | map(select(.function))[0]
		| [.function, (.object | endswith("/journal.log")), .stack[1].line]')" '["fsync",true,21]'
	contains "$(<printed)" journal_lock
}

@test "what the kernel computes in a call that blocks is counted once, and is no second finding" {
	compile time/syncing.c
	record ./syncing
	(($(tracedump --event block_begin out.trace | wc -l) > 50)) || skip "a write does not block on this file system"
	same "$(tracereport --json --time | jq -c '.time | .wall_ns as $wall | .running_ns as $running
		| .blocking | [(map(.wait_ns) | add) + $running < 1.02 * $wall, (map(.running_ns) | add) <= $running]')" '[true,true]'
	same "$(tracereport --json | jq -c '[.findings[].kind] - ["cpu_shortage"]')" '["io"]'
}

@test "a Rust service's mutex, channel and sockets are waits with causes" {
	need rustc
	rustc -O -g --edition 2021 "$ROOT/tests/bench/service.rs"
	same "$(record ./service 3000)" 12000
	same "$(reported '["socket_wait"] - [.wait_states[].pattern]' --waits)" '[]'
	same "$(reported '["futex", "recv"] - [.time.blocking[].function]' --time)" '[]'
	same "$(reported '.time.unknown_ns < .time.wall_ns / 20' --time)" true
	parts_add_up
}
