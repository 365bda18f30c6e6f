/* Where an export goes. It is written under another name, and takes the place of nothing but an earlier export. */
#pragma once

#include <glib.h>
#include <tracerun/read.h>

/* Each format that has room for it puts this among its first bytes. */
#define EXPORT_SIGNATURE "tracerun's traceexport"
#define EXPORT_WRITER EXPORT_SIGNATURE " " TRACERUN_VERSION
#define ARCHIVE_NAME "traces"

struct output;

/* A null path is stdout. A name that ends in .gz is compressed too. */
int output_open(struct output **out, const char *path, bool is_gzipped, struct tracerun_error *error);
/* For an OTF2 archive, which is made in output_directory. */
int output_open_archive(struct output **out, const char *path, struct tracerun_error *error);
const char *output_directory(const struct output *output);

/* The first failure is kept for output_close to report. */
void output_write(struct output *output, const void *bytes, size_t size);
void output_fail(struct output *output, const char *reason);
bool output_has_failed(const struct output *output);

/* Puts the export in place if `result` is 0 and all was written, and else removes it. Frees the output. */
int output_close(struct output *output, int result, struct tracerun_error *error);
/* From now on, a signal that ends the process removes the unfinished export first. Call it before any thread starts. */
void output_watch_signals(void);
