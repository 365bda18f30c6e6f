/* Suppression files, in the form that heaptrack and LeakSanitizer read. */
#pragma once

#include <glib.h>

/* Appends the file's patterns. Returns null, or a sentence on what is wrong. */
char *suppressions_read(GPtrArray *patterns, const char *path);
