/*
 * Critical sections. Neither runtime can try one, so threads take turns at a lock of ours in front of it. That
 * makes a wait a fact, and keeps each release before the next acquisition.
 */
#pragma once

#include <stdint.h>

/* Call this before the runtime's own lock is taken. */
void critical_begin(uintptr_t lock, uint32_t stack);
/* Does nothing unless this thread called critical_begin. */
void critical_end(uintptr_t lock);
