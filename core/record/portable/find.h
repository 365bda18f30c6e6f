#pragma once

#include "core/record/recorder.h"

/* The stack's id. It leaves the recorder, which the caller has entered. */
uint32_t stack_find(struct recorder *recorder, const void *wrapper_frame);
