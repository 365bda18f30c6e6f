/* What libgomp's wrappers share: it makes no call at the end of a body, nor at the end of a single construct. */
#pragma once

#include "preload/openmp/runtime.h"

typedef void body_function(void *data);

NEXT_DECLARE(void, GOMP_barrier, void);
NEXT_DECLARE(bool, GOMP_barrier_cancel, void);

static inline void work_end(uint64_t time)
{
	if (openmp.work)
		construct_leave(time, openmp.work);
	openmp.work = OMP_NONE;
}

static inline void work_begin(enum construct work, uint32_t stack)
{
	uint64_t now = clock_now();

	work_end(now);
	construct_enter(now, work, stack);
	openmp.work = work;
}

static inline void scope_begin(struct scope *scope, struct runtime *runtime, body_function *body, uint32_t task)
{
	*scope = (struct scope){openmp.scope, runtime, body, task, openmp.work, false};
	openmp.scope = scope;
	openmp.work = OMP_NONE;
}

static inline void scope_end(const struct scope *scope)
{
	openmp.scope = scope->outer;
	openmp.work = scope->outer_work;
}

static inline void wait_end(const enum construct *construct)
{
	construct_leave(NOW_FENCED, *construct);
}

/* The rest of the block is a region. */
#define REGION_TO_END(which, stack)                                                                                    \
	ON_LEAVING(wait_end) const enum construct region = (which);                                                    \
	construct_enter(clock_now(), region, stack)
