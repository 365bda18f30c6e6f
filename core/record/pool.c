#include "core/record/pool.h"

#include "core/record/cpu_time.h"
#include "core/record/image.h"
#include "core/record/kernel.h"
#include "core/record/profiler.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

enum recorder_state {
	TAKEN,
	RETIRED, /* its thread has ended, but may still free a few blocks on the way out */
	SPARE,
};

static struct recorder *_Atomic recorders;
static _Atomic uint32_t not_taken;
static pthread_key_t end_key;
static bool have_end_key;

static void state_set(struct recorder *recorder, enum recorder_state state)
{
	for (struct recorder *next; recorder; recorder = next) {
		next = recorder->nested;
		state_set(recorder->sampler, state);
		recorder->nested = recorder->sampler = NULL;
		recorder->state = state;
		not_taken++;
	}
}

static void recorder_retire(void)
{
	if (this_thread.recorder->process == gate.process) {
		profiler_thread_stop(this_thread.recorder);
		state_set(this_thread.recorder, RETIRED);
	}
}

/* Sets its key again until the last round, so that the thread's end follows the program's own destructors. */
static void thread_end(void *round)
{
	if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) {
		pthread_setspecific(end_key, (char *)round + 1);
	} else if (capturing(CAPTURE_LIFE)) {
		cpu_time_record();
		EMIT(thread_end);

		INTERNAL_SECTION;

		recorder_retire();
		thread_ends(__builtin_frame_address(0));
	}
}

void pool_start(void)
{
	have_end_key = pthread_key_create(&end_key, thread_end) == 0;
}

uint64_t pool_reset_after_fork(void)
{
	uint64_t latest = 0;

	not_taken = 0;
	for (struct recorder *recorder = recorders; recorder; recorder = recorder->next) {
		if (recorder->events.encoder.time > latest)
			latest = recorder->events.encoder.time;
		/* The open blocks stay the parent's. */
		recorder->events = recorder->definitions = (struct record_channel){0};
		recorder->nested = recorder->sampler = NULL;
		recorder->timer = 0;
		state_set(recorder, SPARE);
	}
	return latest;
}

static bool thread_is_gone(uint32_t tid)
{
	return KERNEL(thread_probe, gate.pid, tid) < 0 && errno == ESRCH;
}

static struct recorder *recorder_adopt(void)
{
	for (struct recorder *recorder = recorders; recorder && not_taken; recorder = recorder->next) {
		uint32_t state = recorder->state, tid = recorder->events.owner.tid;

		if (state == TAKEN || (state == RETIRED && !thread_is_gone(tid)) ||
		    !atomic_compare_exchange_strong(&recorder->state, &state, TAKEN))
			continue;
		/* Meanwhile another thread may have taken it, and be ending with it. */
		if (recorder->events.owner.tid != tid) {
			recorder->state = state;
			continue;
		}
		not_taken--;
		channel_seal(&recorder->events, true);
		if (recorder->activity)
			channel_seal(&recorder->definitions, false);
		return recorder;
	}
	return NULL;
}

static struct recorder *recorder_new(void)
{
	struct recorder *recorder = kernel_allocate(sizeof(*recorder));

	if (!recorder)
		return NULL;
	recorder->next = recorders;
	while (!atomic_compare_exchange_weak(&recorders, &recorder->next, recorder))
		continue;
	return recorder;
}

static struct recorder *recorder_take(void)
{
	struct recorder *recorder = recorder_adopt();
	uint32_t stream = new_id();

	if (!recorder && !(recorder = recorder_new()))
		return NULL;
	recorder->process = gate.process;
	recorder->activity = RECORDER_IDLE;
	recorder->unreported_losses = 0;
	recorder->undefined = LOSS_NONE;
	recorder->start_stack = 0;
	recorder->rests_until_us = 0;
	walker_forget(&recorder->walker);
	memset(recorder->watched_locks, 0, sizeof(recorder->watched_locks));
	recorder->events = (struct record_channel){
		.owner = {.stream = stream, .process = gate.process, .channel = CHANNEL_EVENTS, .thread = stream}};
	if (!recorder->definitions.owner.stream)
		recorder->definitions.owner = (struct block_owner){
			.stream = new_id(), .process = gate.process, .channel = CHANNEL_DEFINITIONS};
	return recorder;
}

struct recorder *pool_take(void)
{
	if (this_thread.recorder->process == gate.process || KERNEL(gettid) != gate.pid)
		gate.threaded = true;
	return recorder_take();
}

void pool_visit(void (*visit)(struct recorder *recorder))
{
	for (struct recorder *recorder = recorders; recorder; recorder = recorder->next)
		visit(recorder);
}

void pool_give_back(struct recorder *recorder)
{
	state_set(recorder, SPARE);
}

/* One with a stream of its own for the same thread. */
static struct recorder *companion_of(const struct recorder *recorder, struct recorder **companion)
{
	if (!*companion && (*companion = recorder_take())) {
		(*companion)->events.owner.thread = recorder->events.owner.thread;
		(*companion)->events.owner.tid = recorder->events.owner.tid;
	}
	return *companion;
}

struct recorder *pool_nested_recorder(struct recorder *recorder)
{
	return companion_of(recorder, &recorder->nested);
}

struct recorder *pool_sampler(struct recorder *recorder)
{
	return companion_of(recorder, &recorder->sampler);
}

void thread_attach(struct recorder *recorder)
{
	recorder->events.owner.tid = KERNEL(gettid);
	this_thread.recorder = recorder;
	if (have_end_key)
		pthread_setspecific(end_key, (void *)1);
}

void thread_timing_start(struct recorder *recorder)
{
	cpu_time_record();
	if (gate.capture & CAPTURE_CPU)
		profiler_thread_start(recorder);
}

void thread_begin(struct recorder *recorder)
{
	const struct tracerun_ev_thread_begin begin = {.handle = pthread_self(), .stack = recorder->start_stack};

	/* A signal handler ran before the thread's start routine, and began the thread under another id. */
	recorder_retire();
	thread_attach(recorder);
	RECORD_EVENT(recorder, clock_now_fenced(), thread_begin, &begin);
	thread_timing_start(recorder);
}
