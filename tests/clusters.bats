#!/usr/bin/env bats
# Jobs on several hosts. tests/unit/clocks.c has the drifting clocks.
load mpi

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	use openmpi
	mpi_compile ring.c
}

# In the order that readers see, no rank has ever received more than the other has sent.
# shellcheck disable=SC2016 # the variable is jq's
no_message_is_early() {
	same "$(events '[foreach .[] as $event ([0, 0]; if $event.event | test("send") then .[$event.peer] += 1
		else .[$event.rank] -= 1 end)] | [length, (flatten | min), last]' \
		--event mpi_send,mpi_send_request,mpi_recv,mpi_recv_complete)" '[400,0,[0,0]]'
}

# apart NAME: each of two ranks writes a trace of its own, as on node-local disks.
apart() {
	"$MPIRUN" -n 1 tracerun -q -m mpi -o "$1-0" ./ring : -n 1 tracerun -q -m mpi -o "$1-1" ./ring
}

@test "a rank in a time namespace shares the others' time" {
	unshare -T true || skip "time namespaces are not permitted"
	rank=(tracerun -q -m mpi -o out.trace ./ring)
	"$MPIRUN" -n 1 "${rank[@]}" : -n 1 unshare -T --monotonic 1000 --boottime 1000 -f "${rank[@]}"
	no_message_is_early
	same "$(info '.duration_ns < 500e9')" true
}

@test "two hosts whose clocks are 1,000 s apart are aligned by their messages" {
	need ip nsenter
	unshare -n -u -m -T -f sh -c 'ip link add type veth && mount --bind /dev/null /proc/sys/kernel/random/boot_id' ||
		skip "network, mount and time namespaces are not permitted"
	cc -shared -fPIC -D_GNU_SOURCE "$PROGRAMS/reader/skew.c" -o skew.so
	timeout 100 unshare -n -u -m "$PROGRAMS/reader/two-hosts" "$BUILD/bin/tracerun" -q -m mpi -o out.trace ./ring
	no_message_is_early
	same "$(info '[.complete, .duration_ns < 500e9, (.processes[] | select(.rank) | .host, (.clock_offset_ns / 1e10 | round))]')" \
		'[true,true,"near",0,"far",-100]'
	[[ -s out.trace/clocks ]]
}

@test "one job's traces are read as one, from directories side by side or copied together" {
	apart job
	contains "$(tracedump --info job-0 2>&1)" "only 1 of the job's 2 ranks"
	mkdir out.trace
	cp -r job-0 job-1 out.trace
	no_message_is_early
	same "$(info .complete)" true
	[[ ! -e out.trace/clocks ]]

	cp -r job-1 out.trace/job-2
	no_message_is_early
	contains "$(info .warnings)" "job-2/rank-1.part: is a copy of"

	rm -r out.trace/*
	cp -r job-0/. job-1/. out.trace
	no_message_is_early
	same "$(info .complete)" true
}

@test "a snapshot of a merged trace has every rank" {
	apart one
	mkdir merged.trace
	cp -r one-0 one-1 merged.trace
	tracerun -q --snapshot merged.trace -o out.trace
	same "$(info '[.complete, [.processes[].rank]]')" '[true,[0,1]]'
}

@test "traces of different runs are not merged silently" {
	apart one
	apart other
	mkdir out.trace
	cp -r one-0 other-1 out.trace
	run -2 tracedump out.trace
	contains "$output" "other-1/rank-1.part: is from another MPI job than out.trace/one-0/rank-0.part"

	rm -r out.trace/*
	cp -r one-0/. one-1/. out.trace
	cp -r other-1/rank-1.part out.trace/again.part
	same "$(info .complete)" false
	contains "$(info .warnings)" "both hold rank 1"
}
