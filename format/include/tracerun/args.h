/* Unpacks the ARGS and POINTS fields of events. See libtracerun(3). */
#ifndef TRACERUN_ARGS_H
#define TRACERUN_ARGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Traces store these letters. */
enum tracerun_arg_type {
	TRACERUN_ARG_SIGNED = 'i',
	TRACERUN_ARG_UNSIGNED = 'u',
	TRACERUN_ARG_BOOLEAN = 'b',
	TRACERUN_ARG_POINTER = 'p',
	TRACERUN_ARG_REAL = 'f',
	TRACERUN_ARG_STRING = 's',
};

/* The key and the string point into the event, and have no NUL of their own. They can be any other bytes. */
struct tracerun_arg {
	enum tracerun_arg_type type;
	const char *key, *string;
	size_t key_length, string_length;
	union {
		int64_t integer; /* SIGNED */
		uint64_t number; /* UNSIGNED, BOOLEAN and POINTER */
		double real;
	} as;
};

/* These read one item and move the field past it. They return false at its end, and where it is malformed. */
bool tracerun_arg_next(const char **args, struct tracerun_arg *out);
bool tracerun_point_next(const char **points, double *x, double *y);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
