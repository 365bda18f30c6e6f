#!/usr/bin/env bats
# The ITT collector. TRACERUN_ITTAPI lists installations of ittapi, between colons; each is tested.
# shellcheck disable=SC2016 # the dollars in single quotes are jq's
load helpers

IFS=: read -ra ITTAPIS <<<"${TRACERUN_ITTAPI:-}"

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	for index in "${!ITTAPIS[@]}"; do
		compile itt/client.c -isystem "${ITTAPIS[index]}/include" "${ITTAPIS[index]}/lib/libittnotify.a"
		mv client "client-$index"
	done
}

# each_client CASE CHECK: runs the check on that case's trace from each ittapi.
each_client() {
	((${#ITTAPIS[@]})) || skip "TRACERUN_ITTAPI names no installation of ittapi"
	for client in "$BATS_FILE_TMPDIR"/client-*; do
		echo "$client"
		record "$client" "$1"
		"$2"
	done
}

need_header() {
	c++ -E -x c++ - <<<"#include <$1>" >/dev/null 2>&1 || skip "<$1> is not installed"
}

nesting() {
	events 'map(select(.paradigm == "itt") | (if .event == "leave" then "/" else "" end) + .region[:8]) | join(" ")' \
		--event enter,leave
}

@test "oneTBB's tasks and locks appear" {
	need_header tbb/parallel_for.h
	compile itt/tbb.cpp -DTBB_USE_PROFILING_TOOLS=1 -ltbb -ltbbmalloc
	record ./tbb
	same "$(events 'map(select(.region == "tbb_parallel_for") | .domain) | unique' --event enter)" '["tbb"]'
	lock=$(events 'map(select(.name == "tbb::spin_mutex"))[0].lock' --event lock_name)
	same "$(events "map(select(.lock == $lock)) | length" --event lock_acquire)" 200
	same "$(tracereport --json --hangs 2>/dev/null | jq -c '.deadlocks // []')" '[]'
	record --mask=-itt ./tbb
	same "$(events 'map(select(.paradigm == "itt" or .kind == "itt")) | length')" 0
}

@test "oneDNN's primitives appear" {
	need_header oneapi/dnnl/dnnl.hpp
	grep -qs 'DNNL_VERSION_MAJOR 2' /usr/include/oneapi/dnnl/dnnl_version.h || skip "the program is for oneDNN 2"
	compile itt/dnnl.cpp -ldnnl
	OMP_NUM_THREADS=1 record ./dnnl
	same "$(nesting)" '"eltwise /eltwise eltwise /eltwise eltwise /eltwise"'
}

@test "libomp's constructs are not recorded a second time" {
	COMPILER=clang compile openmp/constructs.c -fopenmp
	record ./constructs locks
	same "$(events 'map(select(.kind == "itt" or .event == "frame" or .event == "metadata")) | length')" 0
}

@test "a user's own collector is kept, and ours does nothing in an untraced program" {
	need_header tbb/parallel_for.h
	compile itt/tbb.cpp -ltbb -ltbbmalloc
	INTEL_LIBITTNOTIFY64=$PWD/theirs.so record ./tbb
	same "$(nesting)" '""'
	INTEL_LIBITTNOTIFY64=$BUILD/lib/tracerun/libtracerun-itt.so ./tbb
	same "$(echo ./*.trace)" ./out.trace
}

@test "a client finds the collector after an exec that cleared the environment" {
	need_header tbb/parallel_for.h
	compile itt/tbb.cpp -ltbb -ltbbmalloc
	record env -i ./tbb
	same "$(events 'any(.paradigm == "itt")')" true
}

check_tasks() {
	same "$(nesting)" '"early inner /inner /early function /function"'
	same "$(events 'map(select(.paradigm == "itt") | [.domain, .link, .stack[0].function])' --event enter --stacks |
		jq -c 'map(.[:2]) + [.[1:][][2]]')" '[["game","0x20"],["late",null],["game",null],"tasks","clock_describe"]'
	same "$(events 'map([.link, .scope, .args])' --event metadata)" \
		'[[null,null,{"pair[0]":1.5,"pair[1]":-2}],[null,"global",{"depth":-4}],["0x20",null,{"file":"a.txt"}]]'
	same "$(events 'map([.subject, .relation])' --event link)" '[[null,"child of"],["0x20","dependent on"]]'
	same "$(events 'map([.name, .args[]?])' --event marker,thread_name)" '[["mark"],["clocked",2000000],["itt thread"]]'
	same "$(events '(map(select(.region)) | INDEX(.span)) as $by | map($by[.span].region)' --event span_begin,span_end)" \
		'["a","b","a","b","event","event"]'
}

@test "tasks, overlapped tasks, events, markers, metadata and relations" {
	each_client tasks check_tasks
}

check_series() {
	same "$(events 'map([.name, .value])' --event counter)" '[["items",5],["items",6],["items",4],["load",0.5]]'
	same "$(events 'map([.name, .points])' --event histogram)" '[["sizes",[[10,1],[20,2.5]]],["late",[[0,10],[1,20]]]]'
	same "$(events '[map(.name), .[0].duration_ns >= 1.9e7, .[1].duration_ns >= .[0].duration_ns, .[1].since_end_ns >= 1.9e7]' \
		--event frame)" '[["game","game"],true,true,true]'
}

@test "counters, histograms and frames, also those made before attaching" {
	each_client series check_series
}

check_sync() {
	same "$(events 'map(select(.kind == "itt" or .event == "lock_name") | .name // .event[5:]) | join(",")')" \
		'"init,spin lock,gate,wait,wait_failed,wait,acquire,release,destroy"'
}

@test "sync objects are locks" {
	each_client sync_objects check_sync
}

check_control() {
	same "$(nesting)" '"before resumed /resumed /before"'
}

@test "pause, resume and detach" {
	each_client control check_control
}

check_newest() {
	[[ $(nesting) == '""' ]] || same "$(events 'map(.args)' --event metadata)" '[{"counter":"items","units":"bytes"},{"text":"n=3"}]'
}

@test "counters' context and formatted metadata, where ittapi has them" {
	each_client newest check_newest
}

@test "copies of ittnotify in one process, of any layouts, share their counters" {
	((${#ITTAPIS[@]})) || skip "TRACERUN_ITTAPI names no installation of ittapi"
	libraries=()
	for prefix in "${ITTAPIS[0]}" "${ITTAPIS[-1]}"; do
		compile itt/copy.c -shared -fPIC -Wl,--exclude-libs,ALL -isystem "$prefix/include" "$prefix/lib/libittnotify.a"
		libraries+=("$PWD/copy-${#libraries[@]}.so")
		mv copy "${libraries[-1]}"
	done
	LD_PRELOAD="${libraries[*]}" record true
	same "$(events 'map(.value)' --event counter)" '[1,2]'
}

@test "Python's ittapi" {
	python=${ITTAPIS[0]:-/nowhere}/bin/python3
	"$python" -c 'import ittapi' 2>/dev/null || skip "the first of TRACERUN_ITTAPI has no Python module"
	record --mask itt "$python" -c 'import ittapi
with ittapi.task("outer", domain="d"), ittapi.task("inner"): pass'
	same "$(nesting)" '"outer inner /inner /outer"'
}
