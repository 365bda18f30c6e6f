/* What the analyses of locks, conditions and hangs share: phrases for objects and threads, and the scope. */
#pragma once

#include "core/report/lock_classes.h"

/* For sentences: "table_lock", "the 16 mutexes made in cache_new (cache.c:9)", "the mutex 0x7f10 made in ...". */
char *lock_class_phrase(const struct lock_class *class);
char *lock_phrase(struct lock_classes *classes, const struct tracerun_object *object);
/* Ends a sentence with the place that has this share of the waiting: ", mostly in lookup (cache.c:20)." */
void sync_place_append(struct report *report, GString *text, const struct lock_class *class, uint32_t stack,
		       double share);
/* "rank 3", "process 10" or "the main thread"; for any other, "thread 12 (worker) of rank 3". */
char *sync_thread_phrase(const struct report *report, const struct tracerun_thread *thread);

/* Where counting begins: at the scope's start, or that of a flight recorder's window. */
static inline uint64_t sync_scope_start(const struct report *report, const struct tracerun_thread *thread)
{
	return MAX(report->from_ns, process_window_start(thread->process));
}

/* Sums a column of stacks' rows by place. Returns the costliest stack of the costliest place, and that place's sum. */
uint32_t sync_top_place(struct report *report, const struct table *table, unsigned stack_column, unsigned column,
			uint64_t *sum);
/* "cc1 -O2 big.c (process 77)" */
char *command_phrase(const struct tracerun_process *process);
