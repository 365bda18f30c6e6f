/* A traced program's text can be any bytes. These keep it text, in a terminal and in JSON. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Control characters, direction overrides and invalid UTF-8 become backslash escapes. */
void terminal_append(GString *out, const char *text);
char *terminal_text(const char *text);
/* The same, in double quotes if it is empty or holds a space, a quote or "=". */
void terminal_append_word(GString *out, const char *text);

/* Invalid UTF-8 becomes U+FFFD, and a null pointer becomes null. */
json_t *json_text(const char *text);
#define JSON_STYLE (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_COMPACT)

/* Prints "COMMAND: ..." on stderr. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
