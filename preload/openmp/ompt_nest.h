/*
 * What is open on a thread under libomp. OMPT leaves some ends out and says little at the others, so an end closes
 * whatever was opened since its own beginning.
 */
#pragma once

#include "preload/openmp/constructs.h"

struct opening {
	enum construct construct; /* OMP_NONE lasts from a fork to its join */
	uint32_t id, stack;	  /* a team or a task has an id */
	uint32_t muted;		  /* CAPTURE_LOCK if the thread left locks out before */
};

/* Null if there is no memory for it. A wait leaves out the pthread calls by which the runtime sleeps. */
struct opening *nest_open(enum construct construct, uint32_t id, uint32_t stack, bool is_wait);
/* The innermost one, or null. A team or a task hides all that is outside it, and a team is found from anywhere. */
struct opening *nest_find(enum construct construct);
struct opening *nest_top(void);
/* Closes it and all within it. */
void nest_close(const struct opening *opening, uint64_t time, bool task_is_complete);
/* The task that was running when this was opened, or 0. */
uint32_t nest_task_outside(const struct opening *opening);
void nest_free(void);
