/* Threads, POSIX and C11: creation, joins and names. A thread's end is noticed in core/record/pool.c. */
#include "preload/lock.h"

#include "core/record/kernel.h"
#include "core/record/pool.h"
#include "preload/sandbox.h"

#include <sys/prctl.h>

/* The new thread's recorder carries the start routine to it, which needs no allocation. */
struct creation {
	struct recorder *recorder; /* null if the thread is to start as if we were not here */
	uint32_t thread, stack;
	uint64_t time;
};

ALWAYS_INLINE struct creation creation_begin(void *routine, void *argument)
{
	if (!capturing(CAPTURE_LIFE))
		return (struct creation){0};

	uint32_t stack = STACK(), start_stack = stack_with_function(0, routine);
	uint32_t muted = this_thread.muted & MUTED_IN_MPI ? MUTED_IN_MPI | CAPTURE_LOCK : 0;
	INTERNAL_SECTION;
	struct recorder *recorder = pool_take();

	modules_expect_threads();
	if (!recorder)
		return (struct creation){0};
	recorder->start_routine = routine;
	recorder->start_argument = argument;
	recorder->start_stack = start_stack;
	recorder->start_muted = muted;
	return (struct creation){recorder, recorder->events.owner.thread, stack, clock_now()};
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
	pthread_attr_t defaults;
	size_t size = 0;

	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ?: &defaults, &size);
	return size;
}

static int creation_end(const struct creation *creation, const pthread_attr_t *attributes, int result)
{
	if (result == 0)
		EMIT_AT(creation->time, thread_create, creation->thread, creation->stack, stack_size_of(attributes));
	else
		pool_give_back(creation->recorder);
	return result;
}

static __attribute__((noinline)) void thread_start(struct recorder *recorder)
{
	this_thread.muted |= recorder->start_muted;

	INTERNAL_SECTION;

	thread_begin(recorder);
}

static void *posix_thread_run(void *data)
{
	struct recorder *recorder = data;

	thread_start(recorder);
	return ((void *(*)(void *))recorder->start_routine)(recorder->start_argument);
}

static int c11_thread_run(void *data)
{
	struct recorder *recorder = data;

	thread_start(recorder);
	return ((thrd_start_t)recorder->start_routine)(recorder->start_argument);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
	struct creation creation = creation_begin(routine, argument);

	if (!creation.recorder)
		return REAL(pthread_create)(thread, attributes, routine, argument);
	return creation_end(&creation, attributes,
			    REAL(pthread_create)(thread, attributes, posix_thread_run, creation.recorder));
}

WRAP(int, thrd_create, thrd_t *thread, thrd_start_t routine, void *argument)
{
	struct creation creation = creation_begin(routine, argument);

	if (!creation.recorder)
		return REAL(thrd_create)(thread, routine, argument);
	return creation_end(&creation, NULL, REAL(thrd_create)(thread, c11_thread_run, creation.recorder));
}

struct join {
	pthread_t thread;
	uint32_t region, stack;
	int error; /* stays ECANCELED if the call never returns */
};

static struct join join_begin(uint32_t region, uint32_t stack, pthread_t thread, bool timed)
{
	uint64_t now = clock_now();

	EMIT_AT(now, enter, region, stack);
	EMIT_AT(now, thread_wait_begin, thread, timed, stack);
	return (struct join){thread, region, stack, ECANCELED};
}

static void join_end(const struct join *join)
{
	uint64_t now = clock_now_fenced();

	sleeps_outdate();
	if (join->error)
		EMIT_AT(now, thread_wait_failed, join->thread, join->error);
	else
		EMIT_AT(now, thread_wait, join->thread, join->stack);
	EMIT_AT(now, leave, join->region);
}

#define RETURN_JOIN(name, timed, arguments, error_of)                                                                  \
	if (!capturing(CAPTURE_LIFE))                                                                                  \
		return REAL(name) arguments;                                                                           \
	ON_LEAVING(join_end)                                                                                           \
	struct join join = join_begin(REGION(#name, PTHREAD, THREAD_JOIN), STACK(), thread, timed);                    \
	int result = REAL(name) arguments;                                                                             \
	join.error = error_of(result);                                                                                 \
	return result

WRAP(int, pthread_join, pthread_t thread, void **value)
{
	RETURN_JOIN(pthread_join, false, (thread, value), posix_error);
}

WRAP(int, pthread_timedjoin_np, pthread_t thread, void **value, const struct timespec *deadline)
{
	RETURN_JOIN(pthread_timedjoin_np, deadline != NULL, (thread, value, deadline), posix_error);
}

#if __GLIBC_PREREQ(2, 31)
WRAP(int, pthread_clockjoin_np, pthread_t thread, void **value, clockid_t clock, const struct timespec *deadline)
{
	RETURN_JOIN(pthread_clockjoin_np, deadline != NULL, (thread, value, clock, deadline), posix_error);
}
#endif

WRAP(int, thrd_join, thrd_t thread, int *value)
{
	RETURN_JOIN(thrd_join, false, (thread, value), c11_error);
}

WRAP(int, pthread_tryjoin_np, pthread_t thread, void **value)
{
	int result = REAL(pthread_tryjoin_np)(thread, value);

	if (result == 0 && capturing(CAPTURE_LIFE))
		EMIT_AFTER(thread_wait, thread, STACK());
	return result;
}

/* It is a definition as well as an event, so that a reader knows the name without reading the events. */
static void name_record(uint32_t tid, const char *name)
{
	char kept[16] = ""; /* what the kernel keeps */

	strncpy(kept, name, sizeof(kept) - 1);
	DEFINE(named_thread, gate.process, tid, kept);
	EMIT(thread_name, tid, kept);
}

/* A separate libpthread calls prctl as any program would. */
static THREAD_LOCAL bool is_naming;

WRAP(int, pthread_setname_np, pthread_t thread, const char *name)
{
	clockid_t clock;
	/* A thread's CPU clock is its tid, inverted and shifted. Ask first: a detached thread may end at any time. */
	bool known = capturing(CAPTURE_LIFE) && pthread_getcpuclockid(thread, &clock) == 0;

	is_naming = true;

	int result = REAL(pthread_setname_np)(thread, name);

	is_naming = false;
	if (result == 0 && known)
		name_record(~clock >> 3, name);
	return result;
}

WRAP_AS(int, wrapped_prctl, "prctl", int option, const char *second, long third, long fourth, long fifth)
{
	const struct confinement confinement = confinement_begin(SYS_prctl, option, (long)second, third);
	int result = (int)confinement_end(&confinement, REAL(wrapped_prctl)(option, second, third, fourth, fifth));

	if (option == PR_SET_NAME && result == 0 && !is_naming && capturing(CAPTURE_LIFE))
		name_record(KERNEL(gettid), second);
	return result;
}
