#!/usr/bin/env bats
# The first screen, on programs with one known fault or none. tests/corpus does the same with real servers.

# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

MS=1000000

# found FILTER: applies it to the findings. A loaded machine is truly short of cores, so that finding is left out.
found() {
	tracereport --json out.trace | jq -rc "[.findings[] | select(.kind != \"cpu_shortage\")] | $1"
}

faults() {
	found 'map(select(.kind | IN("cpu", "delay", "memory") | not).kind)'
}

@test "a contended lock is one finding, down to the callee that was slow under it" {
	compile findings/journal.c
	record ./journal sleep
	same "$(faults)" '["contention"]'
	[[ $(found '.[0].headline') == 'Lock contention: threads waited '*'% of '*' for journal_lock, in commit (journal.c:'* ]]
	[[ $(found '.[0].cause') == *' in nanosleep, from '*' called from back_off (journal.c:'* ]]
	contains "$(tracereport out.trace)" $'\n   tracereport --locks out.trace'
	record ./journal cpu
	contains "$(found 'map(select(.kind == "contention"))[0].cause')" "called from checksum (journal.c:"
}

@test "one stall among many short waits is the longest wait, with its cause, and a finding" {
	compile findings/journal.c
	record ./journal spike
	same "$(tracereport --json --waits | jq -c ".longest_waits[0] | [.object, .wait_ns > 300 * $MS, .cause.tid != .tid,
		.cause.stack[0].function, any(.during[0].stack[]; .function == \"rotate_log\"),
		.wait_ns == ([.during[].time_ns] | add)]")" '["journal_lock",true,true,"commit",true,true]'
	contains "$(found 'map(select(.kind == "stall" or .kind == "contention").cause) | add')" rotate_log
}

@test "workers and event loops that wait for work are idle, however their process ends" {
	compile findings/pools.c
	for mode in idle loop; do
		run -137 record ./pools $mode killed
		same "$mode $(faults)" "$mode []"
		same "$(tracereport --json --waits | jq -c '[.wait_states[] | select(.pattern != "thread_start")]')" '[]'
		record ./pools $mode exits
		same "$mode $(faults)" "$mode []"
		contains "$(tracereport)" "idle or asleep"
	done
}

@test "clients that queue for a connection, and jobs that wait for a row, are blocked by what its holder did" {
	compile findings/pools.c
	for mode in starved row; do
		run -137 record ./pools $mode killed
		[[ $(found '.[0].text') == *' threads waited '*' take (pools.c:'*' called from slow_query (pools.c:'* ]]
		lacks "$(found '.[0].text')" shorter
	done
}

# Each of two threads holds the lock for 300 ms in all. Leaving out only one's holds would save about 200 ms.
@test "a saving covers the main thread and its workers, whose stacks begin differently" {
	compile ../bench/uneven.c -fopenmp
	record ./uneven queue
	same "$(tracereport --json --path | jq "[.root_causes[] | select(.kind == \"lock_held\").estimated_saving_ns]
		| max > 330 * $MS")" true
}

@test "a program that computes gets its hot function, and one that lacks cores is told so" {
	compile findings/shares.c
	record ./shares 400
	same "$(faults)" '[]'
	contains "$(found '.[0] | .kind + " " + .headline')" "called from parse (shares.c:"
	record taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')" ./shares 300 300 300
	same "$(tracereport --json | jq -r '.findings[0].kind')" cpu_shortage
	(($(nproc --all) == 1)) || contains "$(tracereport --json | jq -r '.findings[0].cause')" "allows it 1 of the machine's"
}

@test "a thread that its peers leave to finish alone is an imbalance, and no second finding names its function" {
	compile findings/shares.c
	record ./shares 50 800 50
	same "$(found 'map([.kind, (.cause | contains("parse"))])')" '[["imbalance",true]]'
}

@test "a parent that awaits many children, and a pipeline whose slowest stage computes, have no fault" {
	compile findings/shares.c
	# shellcheck disable=SC2016 # the inner shell's
	record bash -c 'for _ in {1..40}; do _=$(./shares 10); done'
	same "$(faults)" '[]'
	record sh -c 'seq 3000000 | gzip >/dev/null'
	same "$(faults)" '[]'
	contains "$(found '.[0].text')" gzip
}

@test "output that nobody takes, and a sleep that the run waits for, are named" {
	mkfifo slow
	{ sleep 1 && cat >/dev/null; } <slow 3>&- &
	record dd if=/dev/zero of=slow bs=4k count=1000 status=none
	[[ $(found '.[0] | .kind + " " + .headline') == "io "*"/slow in write"* ]]
	record sh -c 'sleep 1; true'
	[[ $(found '.[0] | .kind + " " + .text') == "delay "*nanosleep*"sleep (process"* ]]
}

@test "growth is remembered after the load, and a cache that fills up is none" {
	compile findings/memory.c
	record ./memory grows
	same "$(found 'map(select(.section == "heap") | [.kind, .stack[0].function])')" '[["growth","cache_put"]]'
	record ./memory bounded
	same "$(found 'map(select(.section == "heap"))')" '[]'
}

@test "blocks that pile up are said to be not freed, and leaked only after the check" {
	compile findings/memory.c
	record ./memory forgets
	contains "$(found 'map(select(.kind == "growth"))[0].cause')" "Of that place's 3,000 blocks, 1,500 were not freed at exit"
	lacks "$(found 'map(.text) | add')" leaked
	record --leak-check ./memory forgets
	same "$(found 'map(select(.section == "heap") | [.kind, .stack[0].function])')" '[["leak","parse_request"]]'
}

@test "committed space counts, and pages that were never touched do not lead" {
	compile findings/memory.c
	record ./memory arena
	same "$(tracereport --json --heap | jq -c '[.mappings[] | [.stack[0].function, .peak_bytes / 1048576]]')" \
		'[["untouched",150],["arena",100]]'
	same "$(found 'map(select(.kind == "memory").stack[0].function)')" '["arena"]'
}

@test "ordinary commands have no fault, and are told so" {
	for command in 'ls -l /usr/bin' 'bash -c true' 'jq -n 1'; do
		read -ra words <<<"$command"
		record "${words[@]}" >/dev/null
		same "$(faults | jq -c '. - ["io"]')" '[]'
	done
	record true
	[[ $(tracereport) == *"the threads' time was "*'No fault stands out.'* || $(tracereport) == *'Too few cores'* ]]
}

@test "a comparison is one screen without noise, while JSON and gates stay exact" {
	compile findings/journal.c
	tracerun -q -o old.trace ./journal none
	record ./journal sleep
	(($(COLUMNS=200 tracereport --diff old.trace out.trace | wc -l) <= 22))
	contains "$(tracereport --diff old.trace out.trace)" journal_lock
	compile heap/lives.c
	tracerun -q --force -o old.trace ./lives leak 100
	record ./lives leak 101
	lacks "$(tracereport --heap --diff old.trace out.trace)" pool_get
	same "$(tracereport --json --heap --diff old.trace out.trace | jq '.heap.sites[0].allocations')" 1
	run -1 tracereport --diff old.trace --fail-if 'heap.allocations>0' out.trace
}

@test "a gate on a maximum or a percentile takes the largest row" {
	compile waits/two_locks.c
	record ./two_locks
	for figure in holders.hold_max_ns waiters.wait_max_ns percentiles.p99_ns; do
		largest=$(tracereport --json --locks | jq "[.locks[].${figure/./[].}] | max")
		run -1 tracereport --locks --fail-if "locks.$figure==$largest"
	done
}

@test "a lone thread's first screen has the findings of its whole report, whether or not it waits for a lock" {
	compile locks/alone.c
	for waits in '' yes; do
		record ./alone $waits
		screen=$(tracereport | tr -s '\n ' ' ')
		tracereport --json | jq -r '.findings[].text' >texts
		[[ -s texts ]]
		while read -r text; do contains "$screen" "$text"; done <texts
	done
	contains "$screen" 'made in table_new'
	contains "$screen" 'Held by main (alone.c:32)'
}
