#!/usr/bin/env bats
# Functions, files and lines, wherever the debug information is.
load helpers

SOURCE=$PROGRAMS/reader/names.cpp

stack() {
	events "map(select(.size == 4321))[0].stack[:4] | $1" --stacks 2>/dev/null
}

line_of() {
	grep -n "$1" "$SOURCE" | cut -d: -f1
}

is_fully_named() {
	same "$(stack 'map(.function)')" \
		'["shop::Shelf<char>::make(int)","shop::Shelf<char>::fill(int)","shop::stock(int)","main"]'
	same "$(stack 'map(.line)')" "[$(line_of innermost),$(line_of between),$(line_of outermost),$(line_of shop::stock)]"
	same "$(stack 'map(.file) | unique')" "[\"$SOURCE\"]"
}

# split_off FILE [OBJCOPY_OPTION...]
split_off() {
	mkdir -p "$(dirname "$1")"
	objcopy --only-keep-debug "${@:2}" names "$1"
	strip names
}

# Leaves the spool, so that names are looked up when the trace is read.
record_raw() {
	TRACERUN_OUTPUT=$PWD/out.trace LD_PRELOAD=$BUILD/lib/tracerun/libtracerun-preload.so ./names
}

@test "inlined C++ functions are frames, from either compiler and in every form of DWARF" {
	need clang++
	for compiler in g++ clang++; do
		for flag in -gdwarf-5 -gdwarf-4 -gz -gsplit-dwarf -no-pie; do
			COMPILER=$compiler compile reader/names.cpp $flag
			record ./names
			is_fully_named
		done
	done
}

@test "a debug link is followed, whether or not its file is compressed, but not to another build's" {
	for place in names.debug:none .debug/names.debug:zlib names.debug:zstd; do
		compile reader/names.cpp
		split_off "${place%:*}" --compress-debug-sections="${place#*:}"
		objcopy --add-gnu-debuglink="${place%:*}" names
		record ./names
		is_fully_named
		rm "${place%:*}"
	done
	compile reader/family.c
	cp family names.debug
	record ./names
	same "$(stack 'map(.function, .line)[:4]')" '[null,null,null,null]'
}

@test "a debug file is found by its build id" {
	unshare -m mount --bind . /usr/lib/debug || skip "mount namespaces are not permitted, or there is no /usr/lib/debug"
	compile reader/names.cpp -Wl,--build-id=0x0123456789abcdef
	split_off debug/.build-id/01/23456789abcdef.debug --compress-debug-sections=zlib
	unshare -m sh -c 'mount --bind debug /usr/lib/debug && tracerun -q -o out.trace ./names'
	is_fully_named
}

@test "with no debug information the symbol table gives functions, and with neither there are offsets for addr2line" {
	compile reader/names.cpp
	cp names whole
	strip --strip-debug names
	record ./names
	same "$(stack 'map(.function, .line)[:4]')" '["shop::stock(int)",null,"main",null]'
	strip names
	record ./names
	same "$(stack '.[0] | [.function, .file, .line, .module]')" "[null,null,null,\"$PWD/names\"]"
	offset=$(printf %#x "$(stack '.[0].offset')")
	contains "$(addr2line -e whole "$offset")" "names.cpp:$(line_of innermost)"
	contains "$(tracedump --event alloc)" "names+$offset"
}

@test "a trace keeps its names when the program is rebuilt or removed" {
	compile reader/names.cpp
	record ./names
	compile reader/names.cpp -O0
	is_fully_named
	rm names
	mv out.trace moved && mv moved out.trace
	is_fully_named
}

@test "a trace that was never collected takes no names from a rebuilt program" {
	compile reader/names.cpp
	record_raw
	is_fully_named
	compile reader/names.cpp -O0
	same "$(stack '.[0].function')" null
	contains "$(info .warnings)" "names: has changed since it was traced"
}

@test "DEBUGINFOD_URLS is used only with --debuginfod" {
	[[ $(PATH=$PATH:/sbin ldconfig -p) == *libdebuginfod* ]] || skip "libdebuginfod is not installed"
	compile reader/names.cpp -Wl,--build-id=0x0123456789abcdef
	split_off server/buildid/0123456789abcdef/debuginfo
	export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
	record_raw
	same "$(stack '.[0].function')" null
	record ./names
	same "$(stack '.[0].function')" null
	[[ ! -e cache ]]
	record --debuginfod ./names
	is_fully_named
}
