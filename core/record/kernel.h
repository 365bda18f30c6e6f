/*
 * System calls for code inside a traced process. They go straight to the kernel: libc's functions can be
 * cancellation points, and another preloaded library can put its own in their place.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Zeroed pages, or null. */
void *kernel_allocate(size_t size);
int kernel_open(const char *path, int flags);
void kernel_close(int fd);
/* Reads at most size - 1 bytes and ends them with a NUL. Returns their number; 0 if the file is unreadable. */
size_t kernel_read_file(const char *path, char *buffer, size_t size);
/* The identity of one of this process's namespaces, from its path under /proc; 0 if unknown. */
uint64_t kernel_namespace(const char *path);
uint64_t kernel_clock_ns(int clock);
/* Whether the eight bytes there can be read. Keeps errno. */
bool kernel_can_read(uintptr_t address);

#define PID_NAMESPACE "/proc/self/ns/pid"
#define TIME_NAMESPACE "/proc/self/ns/time"
