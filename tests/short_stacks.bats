#!/usr/bin/env bats
# Stacks through code that has no .eh_frame: built without it, or generated.
load helpers

# functions SIZE: the stack of that allocation, as far as main.
functions() {
	events "map(select(.size == $1))[0].stack | map(.function) | .[:index(\"main\") // length]" --stacks 2>/dev/null
}

teardown() {
	[[ ! -s map ]] || rm -f "$(<map)"
}

@test "code without .eh_frame is walked by .debug_frame, or else by frame pointers" {
	need clang
	for compiler in gcc clang; do
		for flags in -fomit-frame-pointer "-fno-omit-frame-pointer -g0"; do
			# shellcheck disable=SC2086 # several flags
			COMPILER=$compiler compile names/leak.c -fno-asynchronous-unwind-tables -fno-optimize-sibling-calls $flags
			record ./leak
			same "$(functions 7000 | jq -c '. - ["inner"]')" '["outer","entry"]'
			same "$(events 'map(select(.size == 7000))[0].stack[-1].function' --stacks)" '"_start"'
			same "$(info .warnings)" '[]'
		done
	done
}

@test "once there are threads, .debug_frame and a file with no build id are read without a descriptor" {
	local flags=(-fno-asynchronous-unwind-tables -fomit-frame-pointer -fno-optimize-sibling-calls '-Wl,--build-id=none')
	compile names/leak.c "${flags[@]}" -shared -fPIC
	compile names/no_descriptor.c "${flags[@]}" -ldl
	record ./no_descriptor "$PWD/leak"
	same "$(functions 7000 | jq -c '. - ["inner"]')" '["outer","entry","plug_in_call"]'
	same "$(info .warnings)" '[]'
}

@test "an entry point without unwind data ends a stack, and is no cut" {
	objcopy -R .eh_frame "$(cc -print-file-name=Scrt1.o)" Scrt1.o
	compile names/leak.c -B. -fPIE -pie
	record ./leak
	same "$(events 'map(select(.size == 7000))[0].stack[-1].function' --stacks)" '"_start"'
	same "$(info .warnings)" '[]'
}

@test "a stack that cannot be followed is marked as cut, and the report says where" {
	compile names/leak.c -fno-asynchronous-unwind-tables -fomit-frame-pointer -g0
	record ./leak
	same "$(functions 7000 | jq -c '[first, last]')" '["outer","[stack cut]"]'
	contains "$(tracereport out.trace 2>&1 | tr -s '\n ' ' ')" "some stacks are cut, such as at $(functions 7000 | jq -r '.[-2]') in $PWD/leak"
	contains "$(tracereport --heap out.trace)" "[stack cut]"
	same "$(info .complete)" true
}

@test "the end of a coroutine's stack, and of a library constructor's, is no cut" {
	compile hazards/coroutines.c
	record ./coroutines >/dev/null
	same "$(info .warnings)" '[]'
	compile names/awkward.cpp -std=c++17
	record ./awkward
	same "$(info .warnings)" '[]'
}

@test "generated code is walked by its frame pointers, and named from the perf map" {
	compile names/generated.c
	record ./generated "zz nonsense" "20 JS:*both file:///srv/app.js:12:3" "0 empty" "10" >map
	rm "$(<map)"
	same "$(functions 7000)" '["both","both","run"]'
	same "$(events 'map(select(.size == 7000))[0].stack[0] | [.file, .line, .module]' --stacks 2>/dev/null)" \
		'["/srv/app.js",12,null]'
	same "$(functions 7001)" '[null,"[stack cut]"]'
}

@test "where the perf map gives one address two names, it gets neither" {
	compile names/generated.c
	record ./generated "20 py::earlier:/srv/a.py" "10 py::later:/srv/b.py" >map
	same "$(functions 7000)" '["earlier",null,"run"]'
}

@test "a perf map is not read if it is a link, is older than the run, or is another user's" {
	compile names/generated.c
	TRACERUN_OUTPUT=$PWD/out.trace LD_PRELOAD=$BUILD/lib/tracerun/libtracerun-preload.so ./generated "20 hot" >map
	same "$(functions 7000)" '["hot","hot","run"]'
	mv "$(<map)" real
	ln -s "$PWD/real" "$(<map)"
	same "$(functions 7000)" '[null,null,"run"]'
	contains "$(info .warnings)" "is not a plain file of the traced user's"
	rm "$(<map)"
	cp real "$(<map)"
	touch -d yesterday "$(<map)"
	same "$(functions 7000)" '[null,null,"run"]'
	((EUID == 0)) || skip "only root can make one"
	touch -r real "$(<map)"
	same "$(functions 7000)" '["hot","hot","run"]'
	chown nobody "$(<map)"
	same "$(functions 7000)" '[null,null,"run"]'
}

@test "Node's functions are frames" {
	need node
	cat >app.js <<-'END'
		function fill() { return new ArrayBuffer(70001); }
		function serve() { return fill().byteLength; }
		console.log(`/tmp/perf-${process.pid}.map`, serve());
	END
	record node --perf-basic-prof --interpreted-frames-native-stack app.js 2>/dev/null | cut -d' ' -f1 >map
	same "$(events 'map(select(.size == 70001))[0].stack | map(select(.file // "" | endswith("/app.js")) | [.function, .line])[:2]' \
		--stacks --event alloc 2>/dev/null)" '[["fill",1],["serve",2]]'
}
