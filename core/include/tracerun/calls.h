/* Regions, their call tree, and the links between events. See libtracerun-replay(3). */
#ifndef TRACERUN_CALLS_H
#define TRACERUN_CALLS_H

#include <tracerun/replay.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Require this before the run, to use tracerun_partner. */
extern const struct tracerun_pass tracerun_links;
/*
 * In a callback: the current event's partner, if the run has passed it; else null. Going forward, that is a leave's
 * enter, a completion's request and a release's acquisition; going backward, the other way round.
 */
const struct tracerun_event *tracerun_partner(struct tracerun_replay *replay);

/* A region as entered from one call site, within another call path. All processes share one tree. */
struct tracerun_call_path {
	uint32_t id; /* from 1, in the order of first visits */
	uint32_t depth;
	const struct tracerun_call_path *parent; /* or null */
	uint32_t region, site;
};
/* Require this before a forward run, or subscribe to one of the topics below. */
extern const struct tracerun_pass tracerun_call_tree;
/* Null past the last that the run has met so far. It lasts as long as the replay. */
const struct tracerun_call_path *tracerun_call_path(struct tracerun_replay *replay, uint64_t id);

/* From an enter to its leave. */
struct tracerun_visit {
	const struct tracerun_thread *thread;
	const struct tracerun_call_path *path;
	uint32_t stack;
	bool has_left; /* else it was still open at the end, or its leave is missing */
	uint64_t enter_ns, leave_ns;
	uint64_t nested_ns; /* spent in the visits within it */
};
/* Payload of both: a struct tracerun_visit. Each visit that begins also ends, after those within it. */
extern const struct tracerun_topic tracerun_visit_begins, tracerun_visits;
/* In a callback: the innermost visit that the thread is in, or null. */
const struct tracerun_visit *tracerun_current_visit(struct tracerun_replay *replay,
						    const struct tracerun_thread *thread);

/* Returns 0, or -EBADMSG with the first place where regions do not nest and no loss, pause or fork explains it. */
int tracerun_check_nesting(struct tracerun_trace *trace, struct tracerun_error *error);

enum tracerun_trait {
	TRACERUN_IS_PTHREAD,
	TRACERUN_IS_PTHREAD_MUTEX,
	TRACERUN_IS_PTHREAD_RWLOCK,
	TRACERUN_IS_PTHREAD_SPIN,
	TRACERUN_IS_PTHREAD_CONDITION,
	TRACERUN_IS_PTHREAD_SEMAPHORE,
	TRACERUN_IS_PTHREAD_BARRIER,
	TRACERUN_IS_PTHREAD_CREATE,
	TRACERUN_IS_PTHREAD_JOIN,
	TRACERUN_IS_MPI,
	TRACERUN_IS_MPI_INIT,
	TRACERUN_IS_MPI_FINALIZE,
	TRACERUN_IS_MPI_COLLECTIVE,
	TRACERUN_IS_MPI_BARRIER,
	TRACERUN_IS_MPI_ONE_TO_ALL,
	TRACERUN_IS_MPI_ALL_TO_ONE,
	TRACERUN_IS_MPI_ALL_TO_ALL,
	TRACERUN_IS_MPI_SCAN,
	TRACERUN_IS_MPI_BLOCKING_SEND,
	TRACERUN_IS_MPI_BLOCKING_RECEIVE,
	TRACERUN_IS_MPI_TEST,
	TRACERUN_IS_MPI_WAIT,
	TRACERUN_IS_MPI_WAIT_ONE,
	TRACERUN_IS_MPI_WAIT_MANY,
	TRACERUN_IS_MPI_RMA_SYNCHRONISATION,
	TRACERUN_IS_MPI_RMA_FENCE,
	TRACERUN_IS_MPI_RMA_POST,
	TRACERUN_IS_MPI_RMA_START,
	TRACERUN_IS_MPI_RMA_COMPLETE,
	TRACERUN_IS_MPI_RMA_WAIT,
	TRACERUN_IS_MPI_RMA_TEST,
	TRACERUN_IS_MPI_RMA_LOCK,
	TRACERUN_IS_MPI_RMA_UNLOCK,
	TRACERUN_IS_MPI_RMA_FLUSH,
	TRACERUN_IS_OMP,
	TRACERUN_IS_OMP_API,
	TRACERUN_IS_OMP_PARALLEL,
	TRACERUN_IS_OMP_BARRIER,
	TRACERUN_IS_OMP_EXPLICIT_BARRIER,
	TRACERUN_IS_OMP_IMPLICIT_BARRIER,
};
/* False for a null region. */
bool tracerun_region_is(const struct tracerun_region *region, enum tracerun_trait trait);
/* Of an event's region, or of the pthread call that wrote it: those that never sleep, and lock calls, are no regions.
 */
bool tracerun_event_is(const struct tracerun_trace *trace, const struct tracerun_event *event,
		       enum tracerun_trait trait);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
