/* Which events and regions are alike. */
#include <glib.h>
#include <tracerun/calls.h>

#define IN(group) (1U << TRACERUN_GROUP_##group)
#define TYPE(name) [TRACERUN_EVENT_##name]

static const uint8_t groups[TRACERUN_EVENT_LIMIT] = {
	TYPE(enter) = IN(ENTER),
	TYPE(leave) = IN(LEAVE),
	TYPE(span_begin) = IN(ENTER),
	TYPE(span_end) = IN(LEAVE),
	TYPE(process_begin) = IN(BEGIN),
	TYPE(process_exit) = IN(END),
	TYPE(thread_begin) = IN(BEGIN),
	TYPE(thread_end) = IN(END),
	TYPE(thread_team_begin) = IN(BEGIN),
	TYPE(thread_team_end) = IN(END),
	TYPE(mpi_collective_begin) = IN(BEGIN),
	TYPE(mpi_collective_end) = IN(END),
	TYPE(mpi_rma_collective_begin) = IN(BEGIN),
	TYPE(mpi_rma_collective_end) = IN(END),
	TYPE(mpi_rma_put_start) = IN(BEGIN),
	TYPE(mpi_rma_put_end) = IN(END),
	TYPE(mpi_rma_get_start) = IN(BEGIN),
	TYPE(mpi_rma_get_end) = IN(END),
	TYPE(mpi_send) = IN(SEND),
	TYPE(mpi_send_request) = IN(SEND) | IN(NON_BLOCKING),
	TYPE(mpi_recv) = IN(RECEIVE),
	TYPE(mpi_recv_complete) = IN(RECEIVE) | IN(NON_BLOCKING),
	TYPE(mpi_send_complete) = IN(NON_BLOCKING),
	TYPE(mpi_recv_request) = IN(NON_BLOCKING),
	TYPE(mpi_request_wait) = IN(NON_BLOCKING),
	TYPE(mpi_request_tested) = IN(NON_BLOCKING),
	TYPE(mpi_request_freed) = IN(NON_BLOCKING),
	TYPE(mpi_cancelled) = IN(NON_BLOCKING),
	TYPE(mpi_collective_request) = IN(NON_BLOCKING),
	TYPE(mpi_collective_complete) = IN(NON_BLOCKING),
	TYPE(mpi_rma_complete) = IN(NON_BLOCKING),
};

static bool group_has(enum tracerun_event_group group, enum tracerun_event_type type)
{
	return tracerun_event_name(type) && (unsigned)group <= TRACERUN_GROUP_NON_BLOCKING &&
	       (groups[type] | IN(ALL)) >> group & 1;
}

void tracerun_on_group(struct tracerun_replay *replay, enum tracerun_event_group group, tracerun_callback *callback,
		       void *data)
{
	for (unsigned type = 0; type < TRACERUN_EVENT_LIMIT; type++)
		if (group_has(group, type))
			tracerun_on(replay, type, callback, data);
}

#define ROLE(name) (1ULL << TRACERUN_ROLE_##name)
#define ANY_ROLE UINT64_MAX
#define TRAIT(paradigm, suffix, roles) [TRACERUN_IS_##paradigm##suffix] = {TRACERUN_PARADIGM_##paradigm, roles}
#define TRAIT_OF_ROLE(paradigm, role) TRAIT(paradigm, _##role, ROLE(role))

static const struct {
	enum tracerun_paradigm paradigm;
	uint64_t roles;
} traits[] = {
	TRAIT(PTHREAD, , ANY_ROLE),
	TRAIT(PTHREAD, _CONDITION, ROLE(CONDITION_WAIT)),
	TRAIT(PTHREAD, _SEMAPHORE, ROLE(SEMAPHORE_WAIT)),
	TRAIT_OF_ROLE(PTHREAD, BARRIER),
	TRAIT(PTHREAD, _CREATE, ROLE(THREAD_CREATE)),
	TRAIT(PTHREAD, _JOIN, ROLE(THREAD_JOIN)),
	TRAIT(MPI, , ANY_ROLE),
	TRAIT_OF_ROLE(MPI, INIT),
	TRAIT_OF_ROLE(MPI, FINALIZE),
	TRAIT(MPI, _COLLECTIVE,
	      ROLE(BARRIER) | ROLE(ONE_TO_ALL) | ROLE(ALL_TO_ONE) | ROLE(ALL_TO_ALL) | ROLE(SCAN) |
		      ROLE(NEIGHBOURHOOD)),
	TRAIT_OF_ROLE(MPI, BARRIER),
	TRAIT_OF_ROLE(MPI, ONE_TO_ALL),
	TRAIT_OF_ROLE(MPI, ALL_TO_ONE),
	TRAIT_OF_ROLE(MPI, ALL_TO_ALL),
	TRAIT_OF_ROLE(MPI, SCAN),
	TRAIT_OF_ROLE(MPI, BLOCKING_SEND),
	TRAIT_OF_ROLE(MPI, BLOCKING_RECEIVE),
	TRAIT_OF_ROLE(MPI, TEST),
	TRAIT(MPI, _WAIT, ROLE(WAIT_ONE) | ROLE(WAIT_MANY)),
	TRAIT_OF_ROLE(MPI, WAIT_ONE),
	TRAIT_OF_ROLE(MPI, WAIT_MANY),
	TRAIT(MPI, _RMA_SYNCHRONISATION,
	      ROLE(RMA_FENCE) | ROLE(RMA_POST) | ROLE(RMA_START) | ROLE(RMA_COMPLETE) | ROLE(RMA_WAIT) |
		      ROLE(RMA_TEST) | ROLE(RMA_LOCK) | ROLE(RMA_UNLOCK) | ROLE(RMA_FLUSH)),
	TRAIT_OF_ROLE(MPI, RMA_FENCE),
	TRAIT_OF_ROLE(MPI, RMA_POST),
	TRAIT_OF_ROLE(MPI, RMA_START),
	TRAIT_OF_ROLE(MPI, RMA_COMPLETE),
	TRAIT_OF_ROLE(MPI, RMA_WAIT),
	TRAIT_OF_ROLE(MPI, RMA_TEST),
	TRAIT_OF_ROLE(MPI, RMA_LOCK),
	TRAIT_OF_ROLE(MPI, RMA_UNLOCK),
	TRAIT_OF_ROLE(MPI, RMA_FLUSH),
	TRAIT(OMP, , ANY_ROLE),
	TRAIT_OF_ROLE(OMP, API),
	TRAIT_OF_ROLE(OMP, PARALLEL),
	TRAIT(OMP, _BARRIER, ROLE(BARRIER) | ROLE(IMPLICIT_BARRIER)),
	TRAIT(OMP, _EXPLICIT_BARRIER, ROLE(BARRIER)),
	TRAIT_OF_ROLE(OMP, IMPLICIT_BARRIER),
};

bool tracerun_region_is(const struct tracerun_region *region, enum tracerun_trait trait)
{
	return region && (unsigned)trait < G_N_ELEMENTS(traits) && region->paradigm == traits[trait].paradigm &&
	       traits[trait].roles >> MIN((unsigned)region->role, 63) & 1;
}

/* TRACERUN_IS_PTHREAD if no pthread call writes this event. */
static enum tracerun_trait pthread_call_of(const struct tracerun_event *event)
{
	uint64_t lock_kind = event->as.lock_release.kind;

	switch (event->type) {
	case TRACERUN_EVENT_lock_wait ... TRACERUN_EVENT_lock_held:
		return lock_kind <= TRACERUN_LOCK_SPIN ? TRACERUN_IS_PTHREAD_MUTEX + lock_kind : TRACERUN_IS_PTHREAD;
	case TRACERUN_EVENT_cond_wait ... TRACERUN_EVENT_cond_broadcast:
		return TRACERUN_IS_PTHREAD_CONDITION;
	case TRACERUN_EVENT_barrier_init ... TRACERUN_EVENT_barrier_pass:
		return TRACERUN_IS_PTHREAD_BARRIER;
	case TRACERUN_EVENT_sem_wait ... TRACERUN_EVENT_sem_init:
		return TRACERUN_IS_PTHREAD_SEMAPHORE;
	case TRACERUN_EVENT_thread_create:
		return TRACERUN_IS_PTHREAD_CREATE;
	case TRACERUN_EVENT_thread_wait_begin ... TRACERUN_EVENT_thread_wait_failed:
		return TRACERUN_IS_PTHREAD_JOIN;
	default:
		return TRACERUN_IS_PTHREAD;
	}
}

bool tracerun_event_is(const struct tracerun_trace *trace, const struct tracerun_event *event,
		       enum tracerun_trait trait)
{
	enum tracerun_field_kind kind;

	for (unsigned i = 0; tracerun_field(event->type, i, &kind); i++)
		if (kind == TRACERUN_FIELD_REGION)
			return tracerun_region_is(tracerun_region(trace, event->as.values[i]), trait);

	enum tracerun_trait call = pthread_call_of(event);

	return call != TRACERUN_IS_PTHREAD && (trait == call || trait == TRACERUN_IS_PTHREAD);
}
