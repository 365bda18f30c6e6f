/* libomp calls us from deep inside itself, and stacks start at the program's own call. */
#pragma once

#include "preload/wrap.h"

/* Tells where the runtime is, from one of its functions. */
void runtime_locate(const void *function);

/*
 * `stack` is the present one, and `call` the return address that the runtime gave, which can be null or wrong.
 * Returns 0 if no frame is the program's.
 */
uint32_t stack_trim(uint32_t stack, const void *call);
