/* One-sided communication. */
#include "preload/mpi/communicators.h"
#include "preload/mpi/polls.h"
#include "preload/mpi/requests.h"

struct window {
	uint32_t id;
	const struct group *peers;
	uint32_t origins, targets; /* the groups of its latest MPI_Win_post and MPI_Win_start */
};

/* Null if it is not known. */
static struct window *window_find(const struct call *call)
{
	word handle = HANDLE(call, win);

	return (struct window *)(handle_find(HANDLE_WINDOW, handle) ?: handle_find_surely(HANDLE_WINDOW, handle));
}

static bool window_collective(struct call *call, const struct window *window, enum tracerun_mpi_operation operation)
{
	call_enter(call);
	if (window)
		EMIT_IN(call, mpi_rma_collective_begin, operation, window->id);
	if (call_forward(call) && window)
		EMIT_OUT(call, mpi_rma_collective_end, operation, window->id);
	return call->result == 0;
}

void window_create(struct call *call)
{
	struct communicator *communicator = communicator_find(HANDLE(call, comm));
	uint64_t key = communicator ? communicator_child_key(communicator) : 0;
	struct window *window = communicator ? memory_get(sizeof(*window)) : NULL;

	if (window) {
		uint32_t id = new_id();

		window->id = DEFINE_AT(ANY_TIME, window, id, key, communicator->id) ? id : 0;
		window->peers = communicator->peers;
	}
	if (window_collective(call, window, TRACERUN_MPI_WIN_CREATE))
		handle_exchange(HANDLE_WINDOW, HANDLE_BEHIND(call, win), (uintptr_t)window);
	else
		memory_release(window);
}

void window_free(struct call *call)
{
	word handle = HANDLE_BEHIND(call, win);
	struct window *window = (struct window *)handle_exchange(HANDLE_WINDOW, handle, 0);

	if (window_collective(call, window, TRACERUN_MPI_WIN_FREE))
		memory_release(window);
	else
		handle_exchange(HANDLE_WINDOW, handle, (uintptr_t)window);
}

void window_fence(struct call *call)
{
	window_collective(call, window_find(call), TRACERUN_MPI_WIN_FENCE);
}

void window_name(struct call *call)
{
	const struct window *window = window_find(call);

	if (call_forward_untimed(call) && window)
		DEFINE(window_name, window->id, POINTER(call, name));
}

/* The rank that a call is aimed at. */
struct aim {
	bool is_real;
	uint32_t window;
	int64_t peer;
};

static struct aim aim_of(const struct call *call)
{
	const struct window *window = window_find(call);

	if (!window || (HAS(call, target) && INT(call, target) == mpi.abi.proc_null))
		return (struct aim){0};
	return (struct aim){true, window->id,
			    HAS(call, target) ? group_member(window->peers, INT(call, target)) : TRACERUN_MPI_ANY};
}

/* A function that has a single datatype moves one element each way. */
#define SIDE_BYTES(call, side)                                                                                         \
	(HAS(call, type) ? datatype_bytes(HANDLE(call, type), 1)                                                       \
			 : datatype_bytes(HANDLE(call, side.type), COUNT(call, side.count)))

void window_transfer(struct call *call)
{
	struct aim aim = aim_of(call);
	bool is_atomic = HAS(call, op) || HAS(call, type);
	bool puts = aim.is_real && HAS(call, send.buffer) && HANDLE(call, op) != mpi.abi.no_op;
	bool gets = aim.is_real && HAS(call, recv.buffer);
	uint64_t put_bytes = puts ? SIDE_BYTES(call, send) : 0, got_bytes = gets ? SIDE_BYTES(call, recv) : 0;
	struct request request = {.scope = aim.window, .parts = puts || gets ? REQUEST_ONE_SIDED : 0};

	if (HAS(call, request))
		request_number(&request);
	call_enter(call);
	if (puts)
		EMIT_IN(call, mpi_rma_put_start, aim.window, aim.peer, put_bytes, is_atomic, request.id);
	if (gets)
		EMIT_IN(call, mpi_rma_get_start, aim.window, aim.peer, got_bytes, is_atomic, request.id);
	if (!call_forward(call))
		return;
	if (puts)
		EMIT_OUT(call, mpi_rma_put_end, aim.window, aim.peer, put_bytes);
	if (gets)
		EMIT_OUT(call, mpi_rma_get_end, aim.window, aim.peer, got_bytes);
	if (HAS(call, request))
		request_keep(HANDLE_REQUEST, POINTER(call, request), &request);
}

void window_epoch(struct call *call)
{
	enum tracerun_mpi_operation operation = call->function->operation;
	struct window *window = window_find(call);

	if (!window)
		return region_only(call);

	bool exposes = operation == TRACERUN_MPI_WIN_POST || operation == TRACERUN_MPI_WIN_WAIT;
	uint32_t *partners = exposes ? &window->origins : &window->targets;

	if (HAS(call, group)) {
		const struct group *group = group_of_handle(HANDLE(call, group));

		*partners = group ? group->id : 0;
	}
	call_enter(call);
	EMIT_IN(call, mpi_rma_gats, operation, window->id, *partners);
	call_forward(call);
}

void window_test(struct call *call)
{
	call_poll(call);
	if (call_found_nothing(call))
		return poll_count_plainly(call);

	const struct window *window = window_find(call);

	call_enter_late(call);
	if (window)
		EMIT_IN(call, mpi_rma_gats, TRACERUN_MPI_WIN_WAIT, window->id, window->origins);
}

void window_lock(struct call *call)
{
	struct aim aim = aim_of(call);

	call_enter(call);
	if (aim.is_real)
		EMIT_IN(call, mpi_rma_lock, aim.window, aim.peer,
			!HAS(call, lock_type) || INT(call, lock_type) == mpi.abi.lock_shared);
	call_forward(call);
}

void window_unlock(struct call *call)
{
	struct aim aim = aim_of(call);

	call_enter(call);
	if (call_forward(call) && aim.is_real)
		EMIT_OUT(call, mpi_rma_unlock, aim.window, aim.peer);
}

static void flush_forward(struct call *call, bool is_local)
{
	struct aim aim = aim_of(call);

	call_enter(call);
	if (aim.is_real)
		EMIT_IN(call, mpi_rma_flush, aim.window, aim.peer, is_local);
	call_forward(call);
}

void window_flush(struct call *call)
{
	flush_forward(call, false);
}

void window_flush_locally(struct call *call)
{
	flush_forward(call, true);
}
