/* The keys and values that go with a slice or a record, packed as an ARGS field is, for tracerun_arg_next. */
#pragma once

#include <glib.h>
#include <tracerun/args.h>
#include <tracerun/read.h>

/* These return `details`. A null text adds nothing. */
GString *detail_add(GString *details, const char *key, enum tracerun_arg_type type, uint64_t number);
GString *detail_add_text(GString *details, const char *key, const char *text);
/* The program's own arguments, as far as they are well-formed. */
GString *details_add_args(GString *details, const char *args);
/* Every field but the stack, the colour and the name, under the schema's keys. */
GString *details_add_event(GString *details, const struct tracerun_trace *trace, const struct tracerun_event *event);

/* The event's stack, or 0. */
uint32_t event_stack(const struct tracerun_event *event);
/* Appends a key or a string value as safe text. */
GString *safe_append(GString *out, const char *bytes, size_t length);
