/* Reading the files of a part, none of which can be trusted. */
#pragma once

#include "format/chunk.h"

#include <glib.h>
#include <sys/types.h>

/* A descriptor that is closed when it goes out of scope. */
void descriptor_close(const int *fd);
#define SCOPED_FD __attribute__((cleanup(descriptor_close))) const int

/* Refuses anything but a regular file, without blocking. Returns a descriptor or a negative errno value. */
int regular_file_open(const char *path, int flags, uint64_t *size);
bool read_exactly(int fd, void *buffer, size_t size, uint64_t offset);
/* Past the limit on the size of files, a write would raise SIGXFSZ. */
bool file_may_reach(uint64_t size);
/* A file with no name that holds those bytes. Returns a descriptor or a negative errno value. */
int memory_file_make(const void *bytes, size_t size);
/* What tells one module's file from another. The caller frees it. */
char *module_key(const char *path, const char *build_id, const char *stamp);
/* Sorted, or null with errno set. */
GPtrArray *directory_list(const char *path);
/* Whether a file of that name in a part holds chunks. */
bool is_chunk_file(const char *name);

struct chunk_scan {
	uint64_t end;	       /* of the last whole chunk */
	uint64_t first_damage; /* where something else stands before that chunk, or UINT64_MAX */
};

typedef void chunk_visitor(const struct chunk_header *header, uint64_t offset, void *data);
/* Visits each valid chunk header from `offset` on, searching past damage. `visit` may be null. */
struct chunk_scan chunk_file_scan(int fd, uint64_t offset, uint64_t size, chunk_visitor *visit, void *data);
