/* Mutexes, POSIX and C11. In glibc an mtx_t is a pthread_mutex_t. */
#include "preload/lock.h"

#include "core/record/kernel.h"

#include <linux/futex.h>

#define MUTEX TRACERUN_LOCK_MUTEX

/* More bits of glibc's __kind, and of its __lock. */
enum { KIND_TYPE = 3, KIND_ROBUST = 16, KIND_INHERIT = 32, KIND_PROTECT = 64, BELOW_CEILING = 0x7ffff };

_Atomic uintptr_t releasers[1 << RELEASER_BITS];

static int holder_word(const pthread_mutex_t *mutex)
{
	return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) &
	       (mutex->__data.__kind & KIND_PROTECT ? BELOW_CEILING : FUTEX_TID_MASK);
}

bool mutex_is_anothers(const pthread_mutex_t *mutex)
{
	int kind = mutex->__data.__kind, type = kind & KIND_TYPE;

	if (kind & (KIND_ROBUST | KIND_INHERIT))
		return holder_word(mutex) != KERNEL(gettid);
	return (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK) &&
	       mutex->__data.__owner != KERNEL(gettid);
}

WRAP_HOT(int, pthread_mutex_trylock, CAPTURE_LOCK, TRY_PASSES, (pthread_mutex_t * mutex), (mutex))
{
	return LOCK_TRY(mutex, MUTEX, false, REAL(pthread_mutex_trylock)(mutex));
}

/* With one thread glibc locks without an atomic instruction, which its trylock would add. */
ALWAYS_INLINE bool cannot_block(const pthread_mutex_t *mutex)
{
	return is_single_threaded() && !(mutex->__data.__lock | (mutex->__data.__kind & KIND_SHARED));
}

/* Robust and priority mutexes are only looked at: glibc's trylock leaves an unrecoverable one locked. */
ALWAYS_INLINE bool may_be_tried(const pthread_mutex_t *mutex)
{
	return !(mutex->__data.__kind & (KIND_ROBUST | KIND_INHERIT | KIND_PROTECT));
}

ALWAYS_INLINE int mutex_try(bool is_fast_path, void *object)
{
	pthread_mutex_t *mutex = object;
	int kind = mutex->__data.__kind;

	if (likely(may_be_tried(mutex)))
		return REAL(pthread_mutex_trylock)(mutex);
	if (!holder_word(mutex) || ((kind & KIND_TYPE) == PTHREAD_MUTEX_RECURSIVE && !mutex_is_anothers(mutex)))
		return NOT_TRIED;
	return EBUSY;
}

ALWAYS_INLINE int lock_unless_taken(pthread_mutex_t *mutex);

WRAP_HOT_VIA(lock_unless_taken, int, pthread_mutex_lock, "pthread_mutex_lock", CAPTURE_LOCK,
	     bypasses(BYPASS_UNCONTENDED), (pthread_mutex_t * mutex), (mutex))
{
	return LOCK_ACQUIRE(mutex, MUTEX, false, NULL, cannot_block(mutex) ? NOT_TRIED : mutex_try(is_fast_path, mutex),
			    REAL(pthread_mutex_lock)(mutex), posix_error);
}

/* With --contended, a mutex that is free costs only the try. */
ALWAYS_INLINE int lock_unless_taken(pthread_mutex_t *mutex)
{
	if (likely(cannot_block(mutex) || bypasses(CAPTURE_LOCK)))
		return REAL_RESOLVED(pthread_mutex_lock)(mutex);
	/* Reading its kind would fetch its cache line once, and locking it again. */
	prefetch_to_write(mutex);
	if (likely(may_be_tried(mutex) && REAL_RESOLVED(pthread_mutex_trylock)(mutex) == 0))
		return 0;
	return pthread_mutex_lock_in_full(mutex);
}

WRAP(int, pthread_mutex_timedlock, pthread_mutex_t *mutex, const struct timespec *deadline)
{
	return LOCK_ACQUIRE(mutex, MUTEX, false, deadline, mutex_try(is_fast_path, mutex),
			    REAL(pthread_mutex_timedlock)(mutex, deadline), posix_error);
}

WRAP(int, pthread_mutex_clocklock, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
{
	return LOCK_ACQUIRE(mutex, MUTEX, false, deadline,
			    deadline_is_valid(clock, NULL) ? mutex_try(is_fast_path, mutex) : NOT_TRIED,
			    REAL(pthread_mutex_clocklock)(mutex, clock, deadline), posix_error);
}

WRAP_HOT(int, pthread_mutex_unlock, CAPTURE_LOCK, RELEASE_PASSES(mutex), (pthread_mutex_t * mutex), (mutex))
{
	return LOCK_RELEASE(mutex, MUTEX, REAL(pthread_mutex_unlock)(mutex));
}

static bool is_process_shared(const pthread_mutexattr_t *attributes)
{
	int sharing;

	return attributes && pthread_mutexattr_getpshared(attributes, &sharing) == 0 &&
	       sharing == PTHREAD_PROCESS_SHARED;
}

WRAP(int, pthread_mutex_init, pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
	return LOCK_INIT(mutex, MUTEX, is_process_shared(attributes), REAL(pthread_mutex_init)(mutex, attributes));
}

WRAP(int, pthread_mutex_destroy, pthread_mutex_t *mutex)
{
	return LOCK_DESTROY(mutex, MUTEX, REAL(pthread_mutex_destroy)(mutex));
}

WRAP(int, mtx_lock, mtx_t *mutex)
{
	return LOCK_ACQUIRE(mutex, MUTEX, false, NULL, mutex_try(is_fast_path, mutex), REAL(mtx_lock)(mutex),
			    c11_error);
}

WRAP(int, mtx_timedlock, mtx_t *mutex, const struct timespec *deadline)
{
	return LOCK_ACQUIRE(mutex, MUTEX, false, deadline, mutex_try(is_fast_path, mutex),
			    REAL(mtx_timedlock)(mutex, deadline), c11_error);
}

WRAP(int, mtx_trylock, mtx_t *mutex)
{
	return LOCK_TRY(mutex, MUTEX, false, REAL(mtx_trylock)(mutex));
}

WRAP(int, mtx_unlock, mtx_t *mutex)
{
	return LOCK_RELEASE(mutex, MUTEX, REAL(mtx_unlock)(mutex));
}

WRAP(int, mtx_init, mtx_t *mutex, int type)
{
	return LOCK_INIT(mutex, MUTEX, false, REAL(mtx_init)(mutex, type));
}

WRAP(void, mtx_destroy, mtx_t *mutex)
{
	LOCK_DESTROY(mutex, MUTEX, (REAL(mtx_destroy)(mutex), 0));
}
