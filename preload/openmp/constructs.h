/* The events of OpenMP's constructs, which are the same whichever runtime they come from. */
#pragma once

#include "preload/wrap.h"

enum construct {
	OMP_NONE,
	OMP_PARALLEL,
	OMP_FOR,
	OMP_SECTIONS,
	OMP_SINGLE,
	OMP_WORKSHARE,
	OMP_MASKED,
	OMP_ORDERED,
	OMP_BARRIER,
	OMP_IMPLICIT_BARRIER,
	OMP_TASK,
	OMP_TASKWAIT,
	OMP_TASKGROUP,
	OMP_TASKLOOP,
	OMP_CONSTRUCTS
};

/* A team's or a task's body that libgomp is running through us. It lives on that thread's stack. */
struct scope {
	struct scope *outer;
	struct runtime *runtime;
	const void *body;
	uint32_t task; /* 0 in a team's body */
	enum construct outer_work;
	bool is_split; /* see struct split_team */
};

struct openmp_thread {
	struct scope *scope;
	struct nest *nest; /* what libomp has said is open */
	uint32_t last_task;
	enum construct work; /* libgomp's open work-sharing construct */
};

extern HIDDEN THREAD_LOCAL struct openmp_thread openmp;

ALWAYS_INLINE bool capturing_locks(void)
{
	return capturing(CAPTURE_OMP) && capturing(CAPTURE_LOCK);
}

void construct_enter(uint64_t time, enum construct construct, uint32_t stack);
void construct_leave(uint64_t time, enum construct construct);

/* Returns the new team's id. */
uint32_t team_fork(uint32_t requested, uint32_t stack);
void member_begin(uint32_t team, uint32_t member, uint32_t members, uint32_t stack);
void member_end(uint64_t time, uint32_t team);

/* Returns the new task's id. */
uint32_t task_create(uint32_t stack);
void task_begin(uint32_t task, uint32_t stack);
void task_end(uint32_t task, bool complete, uint32_t resumed);
