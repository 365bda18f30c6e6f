/*
 * All that depends on the processor is here, in x86_64/ and in aarch64/, which share walk/. Other processors, and
 * builds with TRACERUN_PORTABLE, use portable/ instead: the same results from clock_gettime and libgcc's unwinder, more
 * slowly.
 */
#pragma once

/* The Makefile reads ARCH_FOLDERS. On aarch64 only GCC's __builtin_dwarf_cfa gives the caller's stack pointer. */
#if defined(__x86_64__) && !defined(TRACERUN_PORTABLE)
#define ARCH_FOLDERS x86_64 walk
#include "core/record/x86_64/arch.h"
#elif defined(__aarch64__) && (!defined(__clang__) || defined(__clang_analyzer__)) && !defined(TRACERUN_PORTABLE)
#define ARCH_FOLDERS aarch64 walk
#include "core/record/aarch64/arch.h"
#else
#define ARCH_FOLDERS portable
#include "core/record/portable/arch.h"
#endif

#ifndef WRAPPER_FRAME
/* Stands for the wrapper's frame. Use it in the wrapper itself, or in a function that is always inlined into it. */
#define WRAPPER_FRAME __builtin_frame_address(0)
/* Where that frame keeps its caller's frame pointer, and then the return address. */
#define frame_link(wrapper_frame) ((const uintptr_t *)(wrapper_frame))
#endif

#ifdef __x86_64__
/* Where glibc keeps an older function of the same name, for programs that were linked against it. */
#define ARCH_FIRST_GLIBC "GLIBC_2.2.5"
/* From this release of Linux on, as 100 * major + minor, a CPU timer's signal waits for the end of a system call. */
#define ARCH_PATIENT_TIMERS_SINCE 510
/* Without a flag, the compiler's own would fetch the line only for reading. */
#define prefetch_to_write(address) __asm__ volatile("prefetchw %0" : : "m"(*(const char *)(address)))
#else
#define ARCH_PATIENT_TIMERS_SINCE 601
#define prefetch_to_write(address) __builtin_prefetch(address, 1)
#endif
