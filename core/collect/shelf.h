/* A part's packed files. A thread that ends passes its file on, so they grow with the live threads only. */
#pragma once

#include "format/chunk.h"

#include <glib.h>

struct shelf {
	int directory;
	GHashTable *file_of_stream; /* the number in its name, plus one */
	GArray *spare_files;
	uint32_t file_count;
	uint64_t bytes;
};

/* Cuts off any chunk that a killed collector left half written; its block is still in the spool. */
void shelf_open(struct shelf *shelf, int directory, const char *path);
void shelf_close(struct shelf *shelf);

/* These write all or nothing, and return 0 or a negative errno value. */
int shelf_add(struct shelf *shelf, const struct chunk *chunk);
int shelf_add_to(struct shelf *shelf, uint32_t file, const struct chunk *chunk);
int shelf_append(struct shelf *shelf, const char *name, const void *bytes, size_t size);
int shelf_replace(struct shelf *shelf, const char *name, const GByteArray *bytes);

/* 0 if there is no such file. */
uint64_t shelf_size_of(const struct shelf *shelf, const char *name);
void shelf_drop(struct shelf *shelf, uint32_t file);
void shelf_end_stream(struct shelf *shelf, uint32_t stream);
