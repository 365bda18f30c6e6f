#include "preload/openmp/constructs.h"

enum { TASK_BATCH = 256 };

THREAD_LOCAL struct openmp_thread openmp;

static uint32_t region_of(enum construct construct)
{
	static const struct {
		char name[24];
		enum tracerun_role role;
	} kinds[] = {
		[OMP_PARALLEL] = {"omp parallel", TRACERUN_ROLE_PARALLEL},
		[OMP_FOR] = {"omp for", TRACERUN_ROLE_WORK_SHARING},
		[OMP_SECTIONS] = {"omp sections", TRACERUN_ROLE_WORK_SHARING},
		[OMP_SINGLE] = {"omp single", TRACERUN_ROLE_WORK_SHARING},
		[OMP_WORKSHARE] = {"omp workshare", TRACERUN_ROLE_WORK_SHARING},
		[OMP_MASKED] = {"omp masked", TRACERUN_ROLE_OTHER},
		[OMP_ORDERED] = {"omp ordered", TRACERUN_ROLE_OTHER},
		[OMP_BARRIER] = {"omp barrier", TRACERUN_ROLE_BARRIER},
		[OMP_IMPLICIT_BARRIER] = {"omp implicit barrier", TRACERUN_ROLE_IMPLICIT_BARRIER},
		[OMP_TASK] = {"omp task", TRACERUN_ROLE_TASK},
		[OMP_TASKWAIT] = {"omp taskwait", TRACERUN_ROLE_TASK_WAIT},
		[OMP_TASKGROUP] = {"omp taskgroup", TRACERUN_ROLE_TASK_WAIT},
		[OMP_TASKLOOP] = {"omp taskloop", TRACERUN_ROLE_TASK_WAIT},
	};
	static _Atomic uint32_t ids[OMP_CONSTRUCTS];
	uint32_t id = atomic_load_explicit(&ids[construct], memory_order_acquire);

	if (unlikely(!id))
		ids[construct] = id =
			region_define(kinds[construct].name, TRACERUN_PARADIGM_OMP, kinds[construct].role);
	return id;
}

void construct_enter(uint64_t time, enum construct construct, uint32_t stack)
{
	EMIT_AT(time, enter, region_of(construct), stack);
}

void construct_leave(uint64_t time, enum construct construct)
{
	EMIT_AT(time, leave, region_of(construct));
}

uint32_t team_fork(uint32_t requested, uint32_t stack)
{
	static _Atomic uint32_t teams;
	uint32_t team = ++teams ?: ++teams;

	EMIT(thread_fork, team, requested, stack);
	return team;
}

void member_begin(uint32_t team, uint32_t member, uint32_t members, uint32_t stack)
{
	uint64_t now = NOW_FENCED;

	EMIT_AT(now, thread_team_begin, team, member, members);
	construct_enter(now, OMP_PARALLEL, stack);
}

void member_end(uint64_t time, uint32_t team)
{
	construct_leave(time, OMP_PARALLEL);
	EMIT_AT(time, thread_team_end, team);
}

/* Threads take ids in batches, so that creating a task writes to nothing shared. No batch includes 0. */
uint32_t task_create(uint32_t stack)
{
	static _Atomic uint32_t handed_out;

	if (unlikely((openmp.last_task + 1) % TASK_BATCH <= 1))
		openmp.last_task = atomic_fetch_add(&handed_out, TASK_BATCH);

	uint32_t task = ++openmp.last_task;

	EMIT(thread_task_create, task, stack);
	return task;
}

void task_begin(uint32_t task, uint32_t stack)
{
	uint64_t now = NOW_FENCED;

	EMIT_AT(now, thread_task_switch, task);
	construct_enter(now, OMP_TASK, stack);
}

void task_end(uint32_t task, bool complete, uint32_t resumed)
{
	uint64_t now = clock_now();

	construct_leave(now, OMP_TASK);
	if (complete)
		EMIT_AT(now, thread_task_complete, task);
	EMIT_AT(now, thread_task_switch, resumed);
}
