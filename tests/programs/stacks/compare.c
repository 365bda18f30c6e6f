/* Prints how many mallocs out.trace has, and how many of them have a stack that is not in oracle.log. */
#include "fingerprint.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tracerun/read.h>

static int word_order(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static uint64_t fingerprint_of(const struct tracerun_trace *trace, const struct tracerun_event *event)
{
	uint64_t fingerprint = fingerprint_begin(event->thread->tid, event->as.alloc.address);

	for (uint64_t stack = event->as.alloc.stack; stack; stack = tracerun_stack_caller(trace, stack))
		fingerprint =
			fingerprint_add(fingerprint, tracerun_site(trace, tracerun_stack_site(trace, stack))->offset);
	return fingerprint;
}

int main(void)
{
	static const enum tracerun_event_type types[] = {TRACERUN_EVENT_alloc, 0};
	struct fingerprints *log =
		mmap(NULL, sizeof(*log), PROT_READ | PROT_WRITE, MAP_PRIVATE, open("oracle.log", O_RDONLY), 0);
	struct tracerun_trace *trace;
	struct tracerun_cursor *cursor;
	const struct tracerun_event *event;
	long compared = 0, different = 0;

	if (log == MAP_FAILED || log->count > FINGERPRINTS_MAX || tracerun_open(&trace, "out.trace", NULL) < 0 ||
	    tracerun_cursor_open(&cursor, trace, TRACERUN_OPTIONS(.types = types), NULL) < 0)
		return 2;
	qsort(log->items, log->count, sizeof(uint64_t), word_order);
	while (tracerun_next(cursor, &event, NULL) > 0) {
		if (strcmp(tracerun_string(trace, event->as.alloc.function), "malloc") != 0)
			continue;
		compared++;
		if (!bsearch(&(uint64_t){fingerprint_of(trace, event)}, log->items, log->count, sizeof(uint64_t),
			     word_order) &&
		    different++ < 5)
			fprintf(stderr, "differs: tid %d at %llu ns\n", event->thread->tid,
				(unsigned long long)event->time_ns);
	}
	printf("%ld %ld\n", compared, different);
	return 0;
}
