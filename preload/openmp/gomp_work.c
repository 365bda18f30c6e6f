/* libgomp's work-sharing constructs and barriers. GCC computes a static loop's shares itself, with no call. */
#include "preload/openmp/scope.h"

typedef unsigned long long ull;

#define WRAP_WORK(type, name, version, work, parameters, arguments)                                                    \
	WRAP_GOMP(type, name, version, UNPARENTHESISED parameters)                                                     \
	{                                                                                                              \
		struct runtime *runtime = runtime_of(CALLER);                                                          \
		if (wrapping(runtime))                                                                                 \
			work_begin(work, STACK());                                                                     \
		return NEXT(runtime, name) arguments;                                                                  \
	}

/* A loop's parameters are those of its bounds, its schedule and its results. `t` is the type of its index. */
#define BOUNDS(t) t start, t end, t step
#define BOUNDS_PASSED start, end, step
#define UNSIGNED_BOUNDS(t) bool up, BOUNDS(t)
#define UNSIGNED_BOUNDS_PASSED up, BOUNDS_PASSED
#define COUNTS(t) unsigned dimensions, t *counts
#define COUNTS_PASSED dimensions, counts
#define RUNTIME(t) t *from, t *to
#define RUNTIME_PASSED from, to
#define CHUNKED(t) t chunk, RUNTIME(t)
#define CHUNKED_PASSED chunk, RUNTIME_PASSED
#define GENERAL(t) long schedule, CHUNKED(t), uintptr_t *reductions, void **memory
#define GENERAL_PASSED schedule, CHUNKED_PASSED, reductions, memory

#define WRAP_LOOP(name, version, t, bounds, rest)                                                                      \
	WRAP_WORK(bool, name, version, OMP_FOR, (bounds(t), rest(t)), (bounds##_PASSED, rest##_PASSED))
#define WRAP_LOOPS(name, version, unsigned_version, rest)                                                              \
	WRAP_LOOP(GOMP_loop_##name, version, long, BOUNDS, rest)                                                       \
	WRAP_LOOP(GOMP_loop_ull_##name, unsigned_version, ull, UNSIGNED_BOUNDS, rest)
#define WRAP_DOACROSS_LOOPS(name, version, rest)                                                                       \
	WRAP_LOOP(GOMP_loop_doacross_##name, version, long, COUNTS, rest)                                              \
	WRAP_LOOP(GOMP_loop_ull_doacross_##name, version, ull, COUNTS, rest)

WRAP_LOOPS(static_start, "1.0", "2.0", CHUNKED)
WRAP_LOOPS(dynamic_start, "1.0", "2.0", CHUNKED)
WRAP_LOOPS(guided_start, "1.0", "2.0", CHUNKED)
WRAP_LOOPS(runtime_start, "1.0", "2.0", RUNTIME)
WRAP_LOOPS(ordered_static_start, "1.0", "2.0", CHUNKED)
WRAP_LOOPS(ordered_dynamic_start, "1.0", "2.0", CHUNKED)
WRAP_LOOPS(ordered_guided_start, "1.0", "2.0", CHUNKED)
WRAP_LOOPS(ordered_runtime_start, "1.0", "2.0", RUNTIME)
WRAP_LOOPS(nonmonotonic_dynamic_start, "4.5", "4.5", CHUNKED)
WRAP_LOOPS(nonmonotonic_guided_start, "4.5", "4.5", CHUNKED)
WRAP_LOOPS(nonmonotonic_runtime_start, "5.0", "5.0", RUNTIME)
WRAP_LOOPS(maybe_nonmonotonic_runtime_start, "5.0", "5.0", RUNTIME)
WRAP_LOOPS(start, "5.0", "5.0", GENERAL)
WRAP_LOOPS(ordered_start, "5.0", "5.0", GENERAL)
WRAP_DOACROSS_LOOPS(static_start, "4.5", CHUNKED)
WRAP_DOACROSS_LOOPS(dynamic_start, "4.5", CHUNKED)
WRAP_DOACROSS_LOOPS(guided_start, "4.5", CHUNKED)
WRAP_DOACROSS_LOOPS(runtime_start, "4.5", RUNTIME)
WRAP_DOACROSS_LOOPS(start, "5.0", GENERAL)
WRAP_WORK(unsigned, GOMP_sections_start, "1.0", OMP_SECTIONS, (unsigned count), (count))
WRAP_WORK(unsigned, GOMP_sections2_start, "5.0", OMP_SECTIONS, (unsigned count, uintptr_t *reductions, void **memory),
	  (count, reductions, memory))

#define WRAP_NOWAIT(name)                                                                                              \
	WRAP_GOMP(void, name, "1.0", void)                                                                             \
	{                                                                                                              \
		work_end(clock_now());                                                                                 \
		NEXT(runtime_of(CALLER), name)();                                                                      \
	}

WRAP_NOWAIT(GOMP_loop_end_nowait)
WRAP_NOWAIT(GOMP_sections_end_nowait)

#define BARRIER_BODY(name, construct, ...)                                                                             \
	{                                                                                                              \
		struct runtime *runtime = runtime_of(CALLER);                                                          \
		if (openmp.work)                                                                                       \
			work_end(clock_now());                                                                         \
		if (!wrapping(runtime))                                                                                \
			return NEXT(runtime, name)(__VA_ARGS__);                                                       \
		REGION_TO_END(construct, CONSTRUCT_STACK());                                                           \
		return NEXT(runtime, name)(__VA_ARGS__);                                                               \
	}
#define WRAP_BARRIER(type, name, version, construct) WRAP_GOMP(type, name, version, void) BARRIER_BODY(name, construct)

/* clang-format off */
WRAP_BARRIER(void, GOMP_loop_end, "1.0", OMP_IMPLICIT_BARRIER)
WRAP_BARRIER(bool, GOMP_loop_end_cancel, "4.0", OMP_IMPLICIT_BARRIER)
WRAP_BARRIER(void, GOMP_sections_end, "1.0", OMP_IMPLICIT_BARRIER)
WRAP_BARRIER(bool, GOMP_sections_end_cancel, "4.0", OMP_IMPLICIT_BARRIER)
EXPORT_HIDDEN(void, GOMP_barrier, GOMP_barrier, "GOMP_1.0", void) BARRIER_BODY(GOMP_barrier, OMP_BARRIER)
EXPORT_HIDDEN(bool, GOMP_barrier_cancel, GOMP_barrier_cancel, "GOMP_4.0", void)
	BARRIER_BODY(GOMP_barrier_cancel, OMP_BARRIER)
WRAP_GOMP(void, GOMP_single_copy_end, "1.0", void *data) BARRIER_BODY(GOMP_single_copy_end, OMP_IMPLICIT_BARRIER, data)

WRAP_GOMP(bool, GOMP_single_start, "1.0", void)
{
	struct runtime *runtime = runtime_of(CALLER);
	bool chosen = NEXT(runtime, GOMP_single_start)();

	if (chosen && wrapping(runtime))
		work_begin(OMP_SINGLE, STACK());
	return chosen;
}
/* clang-format on */

/* The other threads wait in here, at the barrier that the chosen one reaches in GOMP_single_copy_end. */
WRAP_GOMP(void *, GOMP_single_copy_start, "1.0", void)
{
	struct runtime *runtime = runtime_of(CALLER);

	if (!wrapping(runtime))
		return NEXT(runtime, GOMP_single_copy_start)();

	uint32_t stack = STACK();
	uint64_t arrival = clock_now();

	work_end(arrival);

	void *values = NEXT(runtime, GOMP_single_copy_start)();

	if (values) {
		construct_enter(arrival, OMP_IMPLICIT_BARRIER, stack);
		construct_leave(NOW_FENCED, OMP_IMPLICIT_BARRIER);
	} else {
		work_begin(OMP_SINGLE, stack);
	}
	return values;
}
