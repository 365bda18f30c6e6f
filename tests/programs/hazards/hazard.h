/*
 * A hazard is a program that checks its own behaviour, and makes 7,777-byte allocations that must all be in its trace.
 * Comment lines tell tests/hazards.bats the rest:
 *   marked: how many    status: how it ends    flags: for the compiler    env: one variable
 *   plugin: build it with -DPLUGIN as a library too, and "link" or "dlopen" that
 *   callers: functions that each allocate in a process of their own
 */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))
/* A function that keeps its own frame and name. */
#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

#define CHECK(condition)                                                                                               \
	do {                                                                                                           \
		if (!(condition)) {                                                                                    \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                        \
			_exit(1);                                                                                      \
		}                                                                                                      \
	} while (0)

static __attribute__((unused)) void mark(int count)
{
	while (count--) {
		void *volatile block = malloc(7777);

		CHECK(block);
		free(block);
	}
}

static __attribute__((unused)) void run_in_thread(void *(*routine)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, routine, argument) == 0 && pthread_join(thread, NULL) == 0);
}
