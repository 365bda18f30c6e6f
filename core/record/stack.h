/* The exact stack of the call being wrapped. */
#pragma once

#include "core/base/numbers.h"
#include "core/record/modules.h"
#include "core/record/tree.h"
#include ARCH_STACK_HEADER

/* Use these in the wrapper itself, or in a function that is always inlined into it. */
#define STACK() STACK_FOR(NULL)
/* Also lets the trace name the lock, or other object to wait on, if it is a static variable. */
#define STACK_FOR(object)                                                                                              \
	(is_fast_path ? stack_capture_fast(WRAPPER_FRAME, (const void *)(object))                                      \
		      : stack_capture(WRAPPER_FRAME, (const void *)(object)))

/* The stack's id, or 0 if stacks are not being captured. Keeps errno. */
uint32_t stack_capture(const void *wrapper_frame, const void *object);

/* The stack with one more frame, at the function's entry. It may be empty. */
uint32_t stack_with_function(uint32_t stack, const void *function);

ALWAYS_INLINE uintptr_t *seen_object(struct recorder *recorder, const void *object)
{
	return &recorder->seen_objects[(uint32_t)(uintptr_t)object * GOLDEN_32 >> 24];
}

/* The start of every stack_capture. Returns null if there is no stack to walk. */
ALWAYS_INLINE struct recorder *stack_capture_begin(const void *object)
{
	struct recorder *recorder = recorder_enter(RECORDER_DEFINING);
	uint32_t unloads = atomic_load_explicit(&modules_unloaded, memory_order_relaxed);

	if (unlikely(!recorder))
		return NULL;
	if (unlikely(recorder->unloads != unloads)) {
		recorder->unloads = unloads;
		walker_forget(&recorder->walker);
		memset(recorder->seen_objects, 0, sizeof(recorder->seen_objects));
	}
	if (object) {
		uintptr_t *seen = seen_object(recorder, object);

		if (unlikely(*seen != (uintptr_t)object)) {
			variable_notice(recorder, (uintptr_t)object);
			*seen = (uintptr_t)object;
		}
	}
	if (likely(gate.capture & ~atomic_load_explicit(&shared.control.off, memory_order_relaxed) & CAPTURE_STACK))
		return recorder;
	recorder_leave(recorder);
	return NULL;
}

/* As stack_capture, where takes_fast_path() holds. */
ALWAYS_INLINE uint32_t stack_capture_fast(const void *wrapper_frame, const void *object)
{
	struct recorder *recorder = this_thread.recorder;

	if (likely(recorder_try(recorder, RECORDER_DEFINING))) {
		if (likely(recorder->unloads == atomic_load_explicit(&modules_unloaded, memory_order_relaxed)) &&
		    likely(!object || *seen_object(recorder, object) == (uintptr_t)object))
			return stack_find(recorder, wrapper_frame);
		recorder_leave(recorder);
	}
	return stack_capture(wrapper_frame, object);
}

/* Whichever of the two applies, for a hot wrapper that is compiled only once. */
ALWAYS_INLINE uint32_t stack_capture_either(const void *wrapper_frame, const void *object)
{
	return likely(gate.fast_path & ~shared.control.off & CAPTURE_STACK) ? stack_capture_fast(wrapper_frame, object)
									    : stack_capture(wrapper_frame, object);
}
