/*
 * All that depends on the processor is here and in x86_64/. Other processors, and builds with TRACERUN_PORTABLE,
 * use portable/ instead: the same results from clock_gettime and libgcc's unwinder, more slowly.
 */
#pragma once

#if defined(__x86_64__) && !defined(TRACERUN_PORTABLE)
#include "core/record/x86_64/arch.h"
#else
#include "core/record/portable/arch.h"
#endif

/* Where glibc keeps an older function of the same name, for programs that were linked against it. */
#ifdef __x86_64__
#define ARCH_FIRST_GLIBC "GLIBC_2.2.5"
#endif
