#pragma once

#include <omp-tools.h>

/* Subscribes to the runtime's callbacks. */
int tool_initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data);
