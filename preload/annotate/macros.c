/* The functions behind <tracerun/annotate.h>. */
#include "preload/annotate/notes.h"

#include "core/record/switch.h"

static struct tracerun_tracer_ tracer;

/* GTS ends a wait before it says whether the lock was acquired. Only the thread's next annotation tells. */
static THREAD_LOCAL struct {
	uintptr_t lock;
	uint64_t over; /* the time, once it has ended */
} last_wait;

static __attribute__((destructor)) void wait_settle(void)
{
	if (likely(!last_wait.over))
		return;
	EMIT_AT(last_wait.over, lock_wait_failed, last_wait.lock, TRACERUN_LOCK_USER, ECANCELED);
	last_wait.lock = last_wait.over = 0;
}

static uint32_t note(uint32_t what, const char *name, uint32_t color, uint64_t link, const struct tracerun_pair_ *pairs,
		     size_t count)
{
	if (!capturing(CAPTURE_USER))
		return 0;

	const struct note said = {.call = __builtin_return_address(0),
				  .name = name,
				  .color = color,
				  .is_literal = what & TRACERUN_NOTE_LITERAL_,
				  .is_raw = what & TRACERUN_NOTE_RAW_,
				  .link = link,
				  .pairs = pairs,
				  .count = count};

	wait_settle();
	if ((what & TRACERUN_NOTE_KIND_) == TRACERUN_NOTE_ZONE_)
		return zone_begin(&said);
	if ((what & TRACERUN_NOTE_KIND_) == TRACERUN_NOTE_SPAN_)
		span_begin(&said, link);
	else
		marker_record(&said);
	return 0;
}

static void counter(const char *name, double value)
{
	if (capturing(CAPTURE_USER))
		counter_record(name, NULL, value);
}

static double double_read(const void *items, int type, size_t index)
{
	(void)type;
	return ((const double *)items)[index];
}

static void histogram(const char *name, size_t count, const double *x, const double *y)
{
	if (capturing(CAPTURE_USER))
		histogram_record(name, NULL, count, (struct numbers){x, 0, double_read},
				 (struct numbers){y, 0, double_read});
}

/* Marks may have been missed before this, when the categories last changed. */
static _Atomic uint64_t marks_valid_since;

/* A series keeps its last mark through a pause, so that the first frame afterwards is not as long as the pause. */
static void frame(const char *name)
{
	_Atomic uint64_t *last_mark =
		object_intern(text_hash(name, OBJECT_FRAME_SERIES), &(uint64_t){0}, sizeof(uint64_t));
	uint64_t now = clock_now(), begin = last_mark ? atomic_exchange(last_mark, now) : 0;

	if (capturing(CAPTURE_USER))
		frame_record(name, begin > marks_valid_since ? begin : now, now);
}

static void thread_name(const char *name)
{
	thread_name_record(CAPTURE_USER, name);
}

static void pool_alloc(const char *pool, const volatile void *address, size_t size)
{
	if (address && capturing(CAPTURE_USER))
		EMIT_AFTER(alloc, .address = (uintptr_t)address, .size = size, .function = STRING("TRACERUN_ALLOC"),
			   .stack = STACK(), .pool = string_intern(pool ?: ""));
}

static void pool_free(const char *pool, const volatile void *address)
{
	if (address && capturing(CAPTURE_USER))
		EMIT_AFTER(free, .address = (uintptr_t)address, .pool = string_intern(pool ?: ""));
}

static void lock_name(const volatile void *lock, const char *name)
{
	lock_name_record(CAPTURE_USER, lock, name);
}

static void lock_step(uint32_t step, const volatile void *address)
{
	uintptr_t lock = (uintptr_t)address;
	bool acquires = step == TRACERUN_STEP_ACQUIRE_ || step == TRACERUN_STEP_ACQUIRE_SHARED_;
	bool ends_wait = lock && lock == last_wait.lock && (acquires || step == TRACERUN_STEP_GIVE_UP_);

	if (step == TRACERUN_STEP_WAIT_OVER_) {
		last_wait.over = last_wait.lock ? last_wait.over ?: clock_now() : 0;
		return;
	}
	if (ends_wait)
		last_wait.lock = last_wait.over = 0;
	wait_settle();
	if (!ends_wait && !capturing(CAPTURE_USER))
		return;
	if (acquires) {
		EMIT_AFTER(lock_acquire, lock, TRACERUN_LOCK_USER, step == TRACERUN_STEP_ACQUIRE_SHARED_, false,
			   STACK_FOR(lock));
	} else if (step == TRACERUN_STEP_WAIT_ || step == TRACERUN_STEP_WAIT_SHARED_) {
		EMIT_AFTER(lock_wait, lock, TRACERUN_LOCK_USER, step == TRACERUN_STEP_WAIT_SHARED_, STACK_FOR(lock));
		last_wait.lock = lock;
	} else if (step == TRACERUN_STEP_RELEASE_) {
		EMIT(lock_release, lock, TRACERUN_LOCK_USER);
	} else if (step == TRACERUN_STEP_DESTROY_) {
		EMIT(lock_destroy, lock, TRACERUN_LOCK_USER);
	} else if (ends_wait) {
		EMIT(lock_wait_failed, lock, TRACERUN_LOCK_USER, ECANCELED);
	}
}

static void set_user_mask(uint64_t mask)
{
	mask &= capturing(CAPTURE_LIFE) && gate.capture & CAPTURE_USER ? shared.control.settings.user_mask : 0;
	if (mask & ~__atomic_exchange_n(&tracer.categories, mask, __ATOMIC_RELAXED))
		marks_valid_since = clock_now();
}

static void set_mask(const char *list)
{
	struct span bad;
	uint32_t mask;
	int error = errno;

	if (!capture_parse(list ?: "", &mask, &bad))
		WARN_ONCE("a TRACERUN_SET_MASK was ignored: it takes " CAPTURE_CHOICES);
	else if (capturing(CAPTURE_LIFE))
		recording_mask(mask);
	errno = error;
}

static void set_paused(int paused)
{
	if (capturing(CAPTURE_LIFE))
		recording_pause(paused);
}

static void flush(const char *name)
{
	if (capturing(CAPTURE_USER))
		marker_record(&(struct note){.call = __builtin_return_address(0), .name = name});
	if (capturing(CAPTURE_LIFE))
		recording_flush();
}

static struct tracerun_tracer_ tracer = {
	.version = TRACERUN_ANNOTATE_VERSION,
	.zone_begin = zone_begin_plain,
	.zone_end = zone_end,
	.note = note,
	.span_end = span_end,
	.counter = counter,
	.histogram = histogram,
	.frame = frame,
	.thread_name = thread_name,
	.pool_alloc = pool_alloc,
	.pool_free = pool_free,
	.lock_name = lock_name,
	.lock_step = lock_step,
	.set_user_mask = set_user_mask,
	.set_mask = set_mask,
	.set_paused = set_paused,
	.flush = flush,
};

EXPORT const struct tracerun_tracer_ *tracerun_annotate_attach(uint32_t version)
{
	static atomic_bool attached;

	if (!capturing(CAPTURE_LIFE))
		return NULL;
	if (version > TRACERUN_ANNOTATE_VERSION) {
		WARN_ONCE(
			"it was built with a newer <tracerun/annotate.h>: upgrade tracerun to record its annotations");
		return NULL;
	}
	if (!atomic_exchange(&attached, true))
		set_user_mask(UINT64_MAX);
	return &tracer;
}
