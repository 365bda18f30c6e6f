# Programs built around the ways in which tracers fail. See programs/hazards/hazard.h.
load helpers
load hazards

# Prints the program's output, and then how it ended.
outcome() {
	local variable status=0
	variable=$(directive env)
	env ${variable:+"$variable"} "$@" 2>>stderr.txt || status=$?
	echo "status $status"
}

marked_check() {
	tracedump --json --stacks --event alloc out.trace | grep -F '"size":7777,' >marked.json || true
	same "$(wc -l <marked.json)" "$(directive marked)"
	[[ $name == jit_* ]] || same "$(grep -cv "\"stack\":\[{[^}]*\"module\":\"[^\"]*$name" marked.json)" 0
	local caller pids=()
	for caller in $(directive callers); do
		pids+=("$(grep -F "\"$caller\"" marked.json | jq .pid | sort -u)")
	done
	same "$(printf '%s\n' "${pids[@]}" | sort -u | wc -w)" "${#pids[@]}"
}

# Builds the hazard $name and runs it untraced. Sets $source and $untraced.
hazard_prepare() {
	source=$(echo "$PROGRAMS/hazards/$name".c*)
	echo "hazard: $name"
	hazard_build
	untraced=$(outcome "./$name")
	contains "$untraced" "status $(directive status | grep . || echo 0)"
}

# hazard NAME [WARNING]: it behaves as it does untraced, and its trace is complete, or else has that warning.
hazard() {
	local name=$1 source untraced
	hazard_prepare
	same "$(outcome tracerun -q --force -o out.trace "./$name")" "$untraced"
	if [[ ${2-} ]]; then
		same "$(info .complete)" false
		contains "$(info .warnings)" "$2"
	else
		contains "$(info '[.complete, .warnings]')" "[true,"
	fi
	[[ ! $(directive marked) ]] || marked_check
}

hazards() {
	local name
	for name; do
		hazard "$name"
	done
}

@test "every hazard program is run by a test here" {
	for source in "$PROGRAMS"/hazards/*.c*; do
		name=$(basename "${source%.*}")
		grep -qw "$name" "$BATS_TEST_FILENAME" || same "$name" "a name in this file"
	done
}

@test "allocation before constructors and after destructors" {
	hazards before_libc_starts first_malloc_under_locale_lock early_library_constructor late_library_destructor \
		every_destructor
}

@test "fork, with threads and without libc's knowledge" {
	hazards fork_without_exec fork_runs_no_handlers fork_among_busy_threads fork_by_system_call
}

@test "vfork, posix_spawn, system, popen and daemons" {
	hazards vfork_spawn_system_popen double_fork_daemon
}

@test "exec that fails, chains or clears the environment" {
	hazards exec_fails exec_chain exec_empty_environment system_after_clearenv
}

@test "every way of ending, from any thread" {
	hazards end_by_abort end_by_raw_exit end_by_sigkill end_by_quick_exit_in_thread end_by_fault_in_thread \
		main_calls_pthread_exit
}

@test "closed and exhausted descriptors" {
	hazards close_all_fds_then_reuse tiny_fd_limit lowest_fd_is_predictable
}

@test "lowered limits, dropped privileges and chdir" {
	hazards tiny_file_size_limit tight_address_space drop_privileges_then_threads chdir_then_threads
}

@test "the program sees no thread, handler or errno of ours" {
	hazards stays_single_threaded sigaltstack_handler errno_preserved
}

@test "signal handlers that interrupt the tracer, or jump out of it" {
	hazard signal_storm_sem_post
	hazard jump_out_of_handler "signal handler jumped"
	same "$(info '.lost_events < 300')" true
}

@test "cancellation, exceptions and coroutines crossing a wrapper" {
	hazards cancel_in_cond_wait cancel_in_stdio_read exceptions_and_new_handler coroutines
	hazard cancel_asynchronously "signal handler jumped"
}

@test "tiny, deep and odd stacks, and generated code" {
	hazards minimal_thread_stacks deep_recursion computes_far_down alloca_and_vla_frames
	[[ $(uname -m) != x86_64 ]] || hazard jit_frame_without_unwind_info
}

@test "thousands of threads, and threads that libc starts" {
	hazards many_live_threads c11_threads timer_threads many_short_threads
	same "$(info '.processes[0].threads | length')" 5001
	# A thread that ends passes its file on.
	(($(find out.trace -name 'thread-*' | wc -l) < 100))
}

@test "robust, recursive, error-checking, timed and process-shared locks" {
	hazards robust_mutex_owner_dies errorcheck_and_recursive_locks timed_lock_timeouts trying_first_is_visible \
		monotonic_condvar process_shared_locks
	[[ $(uname -m) != x86_64 ]] || hazard old_condvar_symbols
}

@test "those locks behave the same where only waits are recorded" {
	for name in robust_mutex_owner_dies errorcheck_and_recursive_locks timed_lock_timeouts trying_first_is_visible \
		process_shared_locks; do
		hazard_prepare
		for mode in --contended --production; do
			same "$(outcome tracerun -q --force "$mode" -o out.trace "./$name")" "$untraced"
			same "$(info .complete)" true
		done
	done
}

@test "wrapped I/O is the same, and can still be cancelled" {
	hazards io_entry_points cancel_in_blocking_calls
}

@test "sampling shows in no call, mask, handler, timer or stack" {
	hazards busy_between_blocking_calls long_calls_stay_whole owns_every_signal computes_on_full_stacks \
		exec_inherits_no_timer changes_user_while_sampled
	(($(count cpu_sample) > 0))
	hazard resets_signals_past_libc "took over the signal"
}

@test "on a kernel whose timers interrupt calls, only time outside the kernel is sampled" {
	name=long_calls_stay_whole
	hazard_prepare
	same "$(outcome setarch --uname-2.6 tracerun -q -f -o out.trace "./$name")" "$untraced"
	in_kernel=$(count cpu_sample)
	record "./$name"
	(($(count cpu_sample) > 5 + 4 * in_kernel))
	compile hazards/owns_every_signal.c
	setarch --uname-2.6 tracerun -q -f -o out.trace ./owns_every_signal
	(($(count cpu_sample) > 20))
}

@test "the loader's and the C++ unwinder's locks" {
	hazards dl_iterate_phdr_lock_order fork_during_dl_iterate_phdr registered_frames
}

@test "dlopen and dlclose" {
	hazards dlopen_by_runpath dlopen_dlclose_loop plugin_with_own_new dlsym_on_libc dlopen_deepbind
	same "$(tracereport --json --heap out.trace | jq '[.heap.sites[] | select(.leaked_bytes >= 7777)] | length')" 0
}

@test "a plug-in gets its own copy of any library, since we bring none" {
	same "$(ldd "$BUILD/lib/tracerun/libtracerun-preload.so" | grep -o '\w*\.so[.0-9]* =>' | grep -v 'libdl\|libpthread')" "libc.so.6 =>"
	for name in liblzma.so.5 libunwind.so.8 libgcc_s.so.1; do
		cc -shared -fPIC -nostdlib -xc - -Wl,-soname,$name -o $name <<<'int newer(void) { return 7; }'
		cc -shared -fPIC -nostdlib -xc - -xnone ./$name -Wl,-rpath,"$PWD" -o plugin.so \
			<<<'int newer(void); int answer(void) { return newer(); }'
		same "$(record python3 -S -c 'import ctypes; print(ctypes.CDLL("./plugin.so").answer())')" 7
	done
}

@test "glibc's allocator at its edges, and other allocators" {
	hazards allocator_edge_cases aligned_new replaced_new
	hazard own_malloc_takes_mutex "a malloc of its own"
	hazard own_malloc_starts_first "a malloc of its own"
	hazard linked_jemalloc "uses jemalloc"
	hazard linked_tcmalloc "uses tcmalloc"
}

@test "the portable build survives them too" {
	PATH=$BUILD/portable/bin:$PATH
	hazards fork_without_exec exec_chain end_by_sigkill cancel_in_cond_wait sigaltstack_handler aligned_new \
		dlopen_dlclose_loop minimal_thread_stacks
}
