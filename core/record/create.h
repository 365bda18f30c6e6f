/* Makes a part's header and spool. The launcher does it, or else the first traced process. */
#pragma once

#include "format/spool.h"

struct part_request {
	struct spool_settings settings;
	uint64_t spool_size; /* 0 for the largest */
	const char *job;
	const char *spool_path; /* where the spool is to be, if not in the part */
};

/* Opens a directory that must not be a link and must be ours. Returns a descriptor or a negative errno value. */
int directory_open_own(int parent, const char *path);
/* `part` is an empty directory. Returns the spool's descriptor or a negative errno value. Sets up the clock. */
int part_create(int part, const struct part_request *request);
