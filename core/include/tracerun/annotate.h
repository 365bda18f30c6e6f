/*
 * Says what a program is doing, for tracerun to record. See tracerun-annotate(3).
 * There is nothing to link, and the program runs without tracerun too. TRACERUN_DISABLE compiles every macro away.
 *
 * `mask` has a bit for each category that the annotation belongs to. Unless one of them is being recorded, no other
 * argument is evaluated. Where a macro ends in "...", it takes a name and then up to eight "key", value pairs.
 */
#ifndef TRACERUN_ANNOTATE_H
#define TRACERUN_ANNOTATE_H

#include "annotate-pairs.h"

#define TRACERUN_ALL (~UINT64_C(0))

/* Whether an annotation with this mask would be passed to the tracer. */
#define TRACERUN_ENABLED(mask) TRACERUN_TEST_(TRACERUN_CAST_(uint64_t, mask))

/* A zone that lasts to the end of the block. A `color` is 0xRRGGBB, and a `link` an integer or pointer; 0 is none. */
#define TRACERUN_ZONE(mask, ...) TRACERUN_SCOPED_(TRACERUN_BEGIN(mask, __VA_ARGS__))
#define TRACERUN_ZONE_COLORED(mask, color, ...) TRACERUN_ZONE_WITH(mask, color, 0, __VA_ARGS__)
#define TRACERUN_ZONE_LINKED(mask, link, ...) TRACERUN_ZONE_WITH(mask, 0, link, __VA_ARGS__)
#define TRACERUN_ZONE_WITH(mask, color, link, ...) TRACERUN_SCOPED_(TRACERUN_BEGIN_WITH(mask, color, link, __VA_ARGS__))

/* tracerun_zone zone = TRACERUN_BEGIN(...); and later, on the same thread, TRACERUN_END(zone); */
#define TRACERUN_BEGIN(mask, ...)                                                                                      \
	(!TRACERUN_ENABLED(mask) ? 0U                                                                                  \
	 : TRACERUN_IS_PLAIN_(__VA_ARGS__)                                                                             \
		 ? tracerun_opened_(tracerun_tracer_->zone_begin(TRACERUN_FIRST_(__VA_ARGS__, ~)))                     \
		 : TRACERUN_NOTE_(TRACERUN_NOTE_ZONE_, 0, 0, __VA_ARGS__))
#define TRACERUN_BEGIN_WITH(mask, color, link, ...)                                                                    \
	(TRACERUN_ENABLED(mask) ? TRACERUN_NOTE_(TRACERUN_NOTE_ZONE_, color, link, __VA_ARGS__) : 0U)
#define TRACERUN_END(zone) tracerun_zone_end_(zone)

/* A zone that can overlap others and end on another thread. Its non-zero `id` is also its link. */
#define TRACERUN_SPAN_BEGIN(mask, id, ...) TRACERUN_IF_(mask, TRACERUN_NOTE_(TRACERUN_NOTE_SPAN_, 0, id, __VA_ARGS__))
#define TRACERUN_SPAN_END(mask, id) TRACERUN_IF_(mask, tracerun_tracer_->span_end(TRACERUN_ID_(id)))

#define TRACERUN_MARKER(mask, ...) TRACERUN_MARKER_WITH(mask, 0, 0, __VA_ARGS__)
#define TRACERUN_MARKER_COLORED(mask, color, ...) TRACERUN_MARKER_WITH(mask, color, 0, __VA_ARGS__)
#define TRACERUN_MARKER_LINKED(mask, link, ...) TRACERUN_MARKER_WITH(mask, 0, link, __VA_ARGS__)
#define TRACERUN_MARKER_WITH(mask, color, link, ...)                                                                   \
	TRACERUN_IF_(mask, TRACERUN_NOTE_(TRACERUN_NOTE_MARKER_, color, link, __VA_ARGS__))

#define TRACERUN_COUNTER(mask, name, value)                                                                            \
	TRACERUN_IF_(mask, tracerun_tracer_->counter(name, TRACERUN_CAST_(double, value)))
/* `x` and `y` are arrays of `count` doubles. With a null `x` the bins are numbered from 0. */
#define TRACERUN_HISTOGRAM(mask, name, count, x, y) TRACERUN_IF_(mask, tracerun_tracer_->histogram(name, count, x, y))

/* One frame ends, and the next begins. */
#define TRACERUN_FRAME(mask) TRACERUN_FRAME_NAMED(mask, "frame")
#define TRACERUN_FRAME_NAMED(mask, name) TRACERUN_IF_(mask, tracerun_tracer_->frame(name))

#define TRACERUN_THREAD_NAME(mask, name) TRACERUN_IF_(mask, tracerun_tracer_->thread_name(name))

/* A custom allocator's blocks. Write the first after allocating, and the second before freeing. */
#define TRACERUN_ALLOC(mask, pool, address, size) TRACERUN_IF_(mask, tracerun_tracer_->pool_alloc(pool, address, size))
#define TRACERUN_FREE(mask, pool, address) TRACERUN_IF_(mask, tracerun_tracer_->pool_free(pool, address))

/* Names any lock by its address, a pthread one too. */
#define TRACERUN_LOCK_NAME(mask, lock, name) TRACERUN_IF_(mask, tracerun_tracer_->lock_name(lock, name))

/* A custom lock. Say WAIT only on finding it taken, ACQUIRE once it is held, and RELEASE before letting it go. */
#define TRACERUN_LOCK_WAIT(mask, lock) TRACERUN_LOCK_STEP_(mask, WAIT, lock)
#define TRACERUN_LOCK_WAIT_SHARED(mask, lock) TRACERUN_LOCK_STEP_(mask, WAIT_SHARED, lock)
#define TRACERUN_LOCK_GIVE_UP(mask, lock) TRACERUN_LOCK_STEP_(mask, GIVE_UP, lock)
#define TRACERUN_LOCK_ACQUIRE(mask, lock) TRACERUN_LOCK_STEP_(mask, ACQUIRE, lock)
#define TRACERUN_LOCK_ACQUIRE_SHARED(mask, lock) TRACERUN_LOCK_STEP_(mask, ACQUIRE_SHARED, lock)
#define TRACERUN_LOCK_RELEASE(mask, lock) TRACERUN_LOCK_STEP_(mask, RELEASE, lock)
#define TRACERUN_LOCK_DESTROY(mask, lock) TRACERUN_LOCK_STEP_(mask, DESTROY, lock)

/* These two choose within what --user-mask and --mask allow. `list` is a text, as --mask takes it. */
#define TRACERUN_SET_USER_MASK(mask) TRACERUN_IF_TRACED_(set_user_mask(TRACERUN_CAST_(uint64_t, mask)))
#define TRACERUN_SET_MASK(list) TRACERUN_IF_TRACED_(set_mask(list))
#define TRACERUN_PAUSE() TRACERUN_IF_TRACED_(set_paused(1))
#define TRACERUN_RESUME() TRACERUN_IF_TRACED_(set_paused(0))
/* Leaves a marker, whatever the categories, and has the launcher collect everything so far. */
#define TRACERUN_FLUSH(name) TRACERUN_IF_TRACED_(flush(name))

#endif
