/* Polls that find nothing are counted, by function and stack, until the thread's next recorded call. */
#pragma once

#include "preload/mpi/call.h"

struct poll_site {
	uint32_t region, stack;
	uint64_t calls, inside, first, last;
};

/* Counts the call. Returns its site if that is new in this run; the caller then writes what it polled for. */
const struct poll_site *poll_count(struct call *call);
/* The same, for a poll that is about no request and no message. */
void poll_count_plainly(struct call *call);
