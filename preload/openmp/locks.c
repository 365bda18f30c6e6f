/*
 * OpenMP's locks, and libgomp's critical sections. Locks are wrapped on libomp too: OMPT reports a try as a wait, and
 * a release only once the next thread may have the lock.
 */
#include "preload/openmp/critical.h"
#include "preload/openmp/runtime.h"

static void lock_acquired(void *lock, bool tried, uint32_t stack)
{
	EMIT_AFTER(lock_acquire, (uintptr_t)lock, TRACERUN_LOCK_OMP, false, tried, stack);
}

ALWAYS_INLINE void lock_set(bool recording, void *lock, void (*set)(void *), int (*test)(void *))
{
	if (!recording)
		return set(lock);

	uint32_t stack = STACK_FOR(lock);

	if (!test(lock)) {
		EMIT_AFTER(lock_wait, (uintptr_t)lock, TRACERUN_LOCK_OMP, false, stack);
		set(lock);
	}
	lock_acquired(lock, false, stack);
}

ALWAYS_INLINE int lock_test(bool recording, void *lock, int (*test)(void *))
{
	if (!recording)
		return test(lock);

	uint32_t stack = STACK_FOR(lock);
	int result = test(lock);

	if (result)
		lock_acquired(lock, true, stack);
	return result;
}

static void lock_unset(bool recording, void *lock, void (*unset)(void *))
{
	if (!recording)
		return unset(lock);

	uint64_t before = clock_now();

	unset(lock);
	EMIT_AT(before, lock_release, (uintptr_t)lock, TRACERUN_LOCK_OMP);
}

ALWAYS_INLINE void lock_init(bool recording, void *lock, void (*init)(void *))
{
	if (recording)
		EMIT(lock_init, (uintptr_t)lock, TRACERUN_LOCK_OMP, false, STACK_FOR(lock));
	init(lock);
}

static void lock_destroy(bool recording, void *lock, void (*destroy)(void *))
{
	if (recording)
		EMIT(lock_destroy, (uintptr_t)lock, TRACERUN_LOCK_OMP);
	destroy(lock);
}

/* One function under both libgomp's version and libomp's. Another OMPT tool would notice our tries. */
#define WRAP_LOCK_CALL(type, name, call)                                                                               \
	NEXT_DECLARE(type, name, void *);                                                                              \
	EXPORT_HIDDEN(type, name, name, "OMP_3.0", void *lock)                                                         \
	{                                                                                                              \
		const struct runtime *runtime = runtime_of(CALLER);                                                    \
		bool recording = capturing_locks() && !(runtime->is_libomp && libomp_has_other_tool);                  \
		return call;                                                                                           \
	}                                                                                                              \
	EXPORT_HIDDEN(type, llvm_##name, name, "VERSION", void *) __attribute__((alias("versioned_" #name)));

#define WRAP_LOCK(kind)                                                                                                \
	WRAP_LOCK_CALL(int, omp_test_##kind, lock_test(recording, lock, NEXT(runtime, omp_test_##kind)))               \
	WRAP_LOCK_CALL(void, omp_set_##kind,                                                                           \
		       lock_set(recording, lock, NEXT(runtime, omp_set_##kind), NEXT(runtime, omp_test_##kind)))       \
	WRAP_LOCK_CALL(void, omp_unset_##kind, lock_unset(recording, lock, NEXT(runtime, omp_unset_##kind)))           \
	WRAP_LOCK_CALL(void, omp_init_##kind, lock_init(recording, lock, NEXT(runtime, omp_init_##kind)))              \
	WRAP_LOCK_CALL(void, omp_destroy_##kind, lock_destroy(recording, lock, NEXT(runtime, omp_destroy_##kind)))

/* The names that end in an underscore are Fortran's. */
WRAP_LOCK(lock)
WRAP_LOCK(lock_)
WRAP_LOCK(nest_lock)
WRAP_LOCK(nest_lock_)

WRAP_GOMP(void, GOMP_critical_name_start, "1.0", void **name)
{
	const struct runtime *runtime = runtime_of(CALLER);

	if (wrapping(runtime) && capturing_locks())
		critical_begin((uintptr_t)name, STACK_FOR(name));
	NEXT(runtime, GOMP_critical_name_start)(name);
}

WRAP_GOMP(void, GOMP_critical_name_end, "1.0", void **name)
{
	NEXT(runtime_of(name), GOMP_critical_name_end)(name);
	critical_end((uintptr_t)name);
}

/* The end is often reached by a jump, and then only the owner's mark tells whose lock is meant. */
#define WRAP_UNNAMED(kind)                                                                                             \
	WRAP_GOMP(void, GOMP_##kind##_start, "1.0", void)                                                              \
	{                                                                                                              \
		struct runtime *runtime = runtime_of(CALLER);                                                          \
		if (wrapping(runtime) && capturing_locks())                                                            \
			critical_begin((uintptr_t)&runtime->kind##_owner, STACK());                                    \
		NEXT(runtime, GOMP_##kind##_start)();                                                                  \
		runtime->kind##_owner = &openmp;                                                                       \
	}                                                                                                              \
	WRAP_GOMP(void, GOMP_##kind##_end, "1.0", void)                                                                \
	{                                                                                                              \
		struct runtime *runtime = runtime_of(CALLER);                                                          \
		for (struct runtime *other = runtimes; other && runtime->kind##_owner != &openmp; other = other->next) \
			if (other->kind##_owner == &openmp)                                                            \
				runtime = other;                                                                       \
		runtime->kind##_owner = NULL;                                                                          \
		NEXT(runtime, GOMP_##kind##_end)();                                                                    \
		critical_end((uintptr_t)&runtime->kind##_owner);                                                       \
	}

WRAP_UNNAMED(critical)
WRAP_UNNAMED(atomic)
