/* One-sided MPI. The transfers to one target share an id until a synchronisation completes them together. */
#include "cli/export/otf2/archive.h"

enum { FULL_SYNC = OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY };

struct transfer {
	struct pair key; /* the window and the target; or 0 and the request */
	uint64_t id;
};

/* With TRACERUN_MPI_ANY, the target is every rank. */
static bool target_find(struct archive *archive, uint64_t id, int64_t peer, uint32_t *target)
{
	const struct tracerun_window *window = tracerun_window(archive->exporter->trace, id);

	*target = OTF2_UNDEFINED_UINT32;
	return peer_find(archive, window ? window->communicator : NULL, peer, peer == TRACERUN_MPI_ANY ? NULL : target);
}

static void transfer_write(struct archive *archive, struct location *location, const struct tracerun_event *event,
			   const struct tracerun_ev_mpi_rma_get_start *fetch)
{
	const struct tracerun_ev_mpi_rma_put_start *start = &event->as.mpi_rma_put_start;
	bool is_put = event->type == TRACERUN_EVENT_mpi_rma_put_start;
	uint64_t request = start->request ?: fetch ? fetch->request : 0;
	uint32_t target;

	if (!target_find(archive, start->window, start->peer, &target))
		return;

	struct transfer *transfer =
		pairs_get(archive->transfers, request ? 0 : start->window, request ?: target, sizeof(*transfer));

	transfer->id = transfer->id ?: ++archive->transfer_count;
	if (start->atomic)
		RECORD(archive, location, event->time_ns, RmaAtomic, start->window - 1, target,
		       fetch ? OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE : OTF2_RMA_ATOMIC_TYPE_ACCUMULATE,
		       is_put ? start->bytes : 0, fetch ? fetch->bytes : 0, transfer->id);
	else if (is_put)
		RECORD(archive, location, event->time_ns, RmaPut, start->window - 1, target, start->bytes,
		       transfer->id);
	else
		RECORD(archive, location, event->time_ns, RmaGet, start->window - 1, target, start->bytes,
		       transfer->id);
}

void atomic_put_write(struct archive *archive, struct location *location,
		      const struct tracerun_ev_mpi_rma_get_start *fetch)
{
	transfer_write(archive, location, &location->begin, fetch);
	location->begin.type = 0;
}

/* An atomic put waits to see whether a get follows, since OTF2 has one record for the two. */
static void on_put(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	collective_abandon(archive, location, event->time_ns);
	if (event->as.mpi_rma_put_start.atomic)
		location->begin = *event;
	else
		transfer_write(archive, location, event, NULL);
}

static void on_get(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	if (location->begin.type == TRACERUN_EVENT_mpi_rma_put_start && event->as.mpi_rma_get_start.atomic)
		atomic_put_write(archive, location, &event->as.mpi_rma_get_start);
	else
		transfer_write(archive, location, event, &event->as.mpi_rma_get_start);
}

static void on_complete(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	struct transfer *transfer = pairs_find(archive->transfers, 0, event->as.mpi_rma_complete.request);
	uint32_t target;

	archive->unpaired += !transfer;
	if (transfer && target_find(archive, event->as.mpi_rma_complete.window, TRACERUN_MPI_ANY, &target))
		RECORD(archive, location, event->time_ns, RmaOpCompleteNonBlocking,
		       event->as.mpi_rma_complete.window - 1, transfer->id);
	pairs_remove(archive->transfers, 0, event->as.mpi_rma_complete.request);
}

static void transfers_complete(struct archive *archive, struct location *location, uint64_t time_ns, uint64_t window,
			       uint32_t target)
{
	const struct transfer *transfer;
	GHashTableIter each;

	for (g_hash_table_iter_init(&each, archive->transfers);
	     g_hash_table_iter_next(&each, (void **)&transfer, NULL);) {
		if (transfer->key.first == window &&
		    (target == OTF2_UNDEFINED_UINT32 || transfer->key.second == target)) {
			RECORD(archive, location, time_ns, RmaOpCompleteBlocking, window - 1, transfer->id);
			g_hash_table_iter_remove(&each);
		}
	}
}

void window_collective_end(struct archive *archive, struct location *location, uint64_t time_ns)
{
	const struct tracerun_ev_mpi_rma_collective_begin *begin = &location->begin.as.mpi_rma_collective_begin;
	OTF2_CollectiveOp operation = OTF2_COLLECTIVE_OP_BARRIER;

	transfers_complete(archive, location, time_ns, begin->window, OTF2_UNDEFINED_UINT32);
	if (begin->operation == TRACERUN_MPI_WIN_CREATE) {
		operation = OTF2_COLLECTIVE_OP_CREATE_HANDLE;
		RECORD(archive, location, time_ns, RmaWinCreate, begin->window - 1);
	} else if (begin->operation == TRACERUN_MPI_WIN_FREE) {
		operation = OTF2_COLLECTIVE_OP_DESTROY_HANDLE;
		RECORD(archive, location, time_ns, RmaWinDestroy, begin->window - 1);
	}
	RECORD(archive, location, time_ns, RmaCollectiveEnd, operation,
	       operation == OTF2_COLLECTIVE_OP_BARRIER ? FULL_SYNC : OTF2_RMA_SYNC_LEVEL_PROCESS, begin->window - 1,
	       OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
	location->begin.type = 0;
}

static void on_collective(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	bool is_end = event->type == TRACERUN_EVENT_mpi_rma_collective_end;
	uint32_t target;

	if (!target_find(archive, event->as.mpi_rma_collective_begin.window, TRACERUN_MPI_ANY, &target))
		return;
	if (!is_end || location->begin.type != TRACERUN_EVENT_mpi_rma_collective_begin) {
		collective_abandon(archive, location, event->time_ns);
		location->begin = *event;
		location->begin.type = TRACERUN_EVENT_mpi_rma_collective_begin;
		RECORD(archive, location, event->time_ns, RmaCollectiveBegin);
	}
	if (is_end)
		window_collective_end(archive, location, event->time_ns);
}

static void on_epoch(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	const struct tracerun_ev_mpi_rma_gats *epoch = &event->as.mpi_rma_gats;
	bool closes = epoch->operation == TRACERUN_MPI_WIN_COMPLETE || epoch->operation == TRACERUN_MPI_WIN_WAIT;
	uint32_t target;

	if (!target_find(archive, epoch->window, TRACERUN_MPI_ANY, &target))
		return;
	if (epoch->operation == TRACERUN_MPI_WIN_COMPLETE)
		transfers_complete(archive, location, event->time_ns, epoch->window, target);
	RECORD(archive, location, event->time_ns, RmaGroupSync, closes ? FULL_SYNC : OTF2_RMA_SYNC_LEVEL_NONE,
	       epoch->window - 1, mpi_group_ref(epoch->group));
}

/* Locks, unlocks and flushes all begin with the window and the peer. */
static void on_passive(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	const struct tracerun_ev_mpi_rma_lock *lock = &event->as.mpi_rma_lock;
	uint32_t target;

	if (!target_find(archive, lock->window, lock->peer, &target))
		return;
	if (event->type == TRACERUN_EVENT_mpi_rma_lock) {
		RECORD(archive, location, event->time_ns, RmaRequestLock, lock->window - 1, target, 0,
		       lock->shared ? OTF2_LOCK_SHARED : OTF2_LOCK_EXCLUSIVE);
		return;
	}
	transfers_complete(archive, location, event->time_ns, lock->window, target);
	if (event->type == TRACERUN_EVENT_mpi_rma_unlock)
		RECORD(archive, location, event->time_ns, RmaReleaseLock, lock->window - 1, target, 0);
	else
		RECORD(archive, location, event->time_ns, RmaSync, lock->window - 1, target, OTF2_RMA_SYNC_TYPE_MEMORY);
}

record_handlers window_recorders = {
	[TRACERUN_EVENT_mpi_rma_put_start] = on_put,
	[TRACERUN_EVENT_mpi_rma_get_start] = on_get,
	[TRACERUN_EVENT_mpi_rma_complete] = on_complete,
	[TRACERUN_EVENT_mpi_rma_collective_begin] = on_collective,
	[TRACERUN_EVENT_mpi_rma_collective_end] = on_collective,
	[TRACERUN_EVENT_mpi_rma_gats] = on_epoch,
	[TRACERUN_EVENT_mpi_rma_lock] = on_passive,
	[TRACERUN_EVENT_mpi_rma_unlock] = on_passive,
	[TRACERUN_EVENT_mpi_rma_flush] = on_passive,
};
