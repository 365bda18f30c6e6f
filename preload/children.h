/* Waits for child processes. */
#pragma once

#include "preload/wrap.h"

struct child_wait {
	uint32_t region; /* 0 if the call does not block, or is not recorded */
	uint32_t stack;
	pid_t child;
	int error; /* stays ECANCELED if the call never returns */
};

struct child_wait child_wait_begin(uint32_t region, uint32_t stack, pid_t asked);
void child_wait_end(const struct child_wait *wait);
void child_found(uint32_t stack, pid_t child);

/* `real_call` fails by returning -1. `found` is the child's pid, or 0, and may use `result_`. */
#define WAIT_FOR_CHILD(name, asked, blocks, real_call, found)                                                          \
	({                                                                                                             \
		bool wanted_ = capturing(CAPTURE_LIFE), blocks_ = wanted_ && (blocks);                                 \
		ON_LEAVING(child_wait_end)                                                                             \
		struct child_wait wait_ =                                                                              \
			blocks_ ? child_wait_begin(REGION(name, PTHREAD, THREAD_JOIN), STACK(), asked)                 \
				: (struct child_wait){0};                                                              \
		int result_ = real_call;                                                                               \
		wait_.error = result_ < 0 ? errno : 0;                                                                 \
		wait_.child = result_ < 0 ? 0 : (found);                                                               \
		if (wanted_ && !blocks_ && wait_.child)                                                                \
			child_found(STACK(), wait_.child);                                                             \
		result_;                                                                                               \
	})
