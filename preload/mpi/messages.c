/* Point-to-point messages and probes. */
#include "preload/mpi/communicators.h"
#include "preload/mpi/polls.h"
#include "preload/mpi/requests.h"

/* These two add a part to the request, unless it has no peer. */
ALWAYS_INLINE void send_describe(const struct call *call, struct request *request)
{
	if (unlikely(!request->peers || INT(call, send.peer) == mpi.abi.proc_null))
		return;
	request->parts |= REQUEST_SENDS;
	request->send = (struct envelope){group_member(request->peers, INT(call, send.peer)), INT(call, send.tag),
					  datatype_bytes(HANDLE(call, send.type), COUNT(call, send.count))};
}

ALWAYS_INLINE void receive_describe(const struct call *call, struct request *request)
{
	int tag = INT(call, recv.tag);

	if (unlikely(!request->peers || INT(call, recv.peer) == mpi.abi.proc_null))
		return;
	request->parts |= REQUEST_RECEIVES;
	request->recv = (struct envelope){group_member(request->peers, INT(call, recv.peer)),
					  tag == mpi.abi.any_tag ? TRACERUN_MPI_ANY : tag, 0};
}

ALWAYS_INLINE struct request message_describe(const struct call *call, bool sends, bool receives)
{
	const struct communicator *communicator = communicator_find(HANDLE(call, comm));
	struct request request = {0};

	if (likely(communicator)) {
		request.peers = communicator->peers;
		request.scope = communicator->id;
	}
	if (sends)
		send_describe(call, &request);
	if (receives)
		receive_describe(call, &request);
	return request;
}

ALWAYS_INLINE void message_transfer(struct call *call, bool sends, bool receives)
{
	const struct request message = message_describe(call, sends, receives);
	struct status ours = {0};
	const char *status = receives ? call_statuses(call, &ours) : NULL;

	if (message.parts & REQUEST_SENDS)
		CALL_ENTER_WITH(call, mpi_send, message.send.peer, message.send.tag, message.send.bytes, message.scope);
	else
		call_enter(call);
	if (message.parts & REQUEST_RECEIVES)
		EMIT_IN(call, mpi_recv_begin, message.recv.peer, message.recv.tag, message.scope);

	bool succeeded = call_forward(call);

	if (!(message.parts & REQUEST_RECEIVES) || (!succeeded && !call_was_truncated(call)))
		return;

	struct envelope got = status_read(status, message.peers);

	if (succeeded)
		CALL_LEAVE_WITH(call, mpi_recv, got.peer, got.tag, got.bytes, message.scope);
	else
		EMIT_OUT(call, mpi_recv, got.peer, got.tag, got.bytes, message.scope);
}

void message_send(struct call *call)
{
	message_transfer(call, true, false);
}

void message_receive(struct call *call)
{
	message_transfer(call, false, true);
}

void message_exchange(struct call *call)
{
	message_transfer(call, true, true);
}

/* For when the status will not tell: the size of the buffer. */
static void receive_assume_full(const struct call *call, struct request *request)
{
	request->has_no_status = true;
	request->recv.bytes = HAS(call, recv.count) ? datatype_bytes(HANDLE(call, recv.type), COUNT(call, recv.count))
						    : datatype_bytes(HANDLE(call, send.type), COUNT(call, send.count));
}

void message_post(struct call *call)
{
	struct request request = message_describe(call, HAS(call, send.peer), HAS(call, recv.peer));

	/* MPICH leaves the status of MPI_Isendrecv unset. */
	if (unlikely(HAS(call, send.peer) && HAS(call, recv.peer)) && mpi.abi.family != ABI_OPEN_MPI)
		receive_assume_full(call, &request);
	call_enter(call);
	request_announce(call, &request);
	if (call_forward(call))
		request_keep(HANDLE_REQUEST, POINTER(call, request), &request);
}

void message_prepare(struct call *call)
{
	call_enter(call);
	if (!call_forward(call))
		return;

	struct request request = message_describe(call, HAS(call, send.peer), HAS(call, recv.peer));

	request.is_persistent = true;
	if (HAS(call, partitions)) {
		receive_assume_full(call, &request);
		request.send.bytes *= INT(call, partitions);
		request.recv.bytes *= INT(call, partitions);
	}
	request_keep(HANDLE_REQUEST, POINTER(call, request), &request);
}

/* False if it found nothing. */
static bool probe_poll(struct call *call, const struct request *asked)
{
	call_poll(call);
	if (!call_found_nothing(call)) {
		call_enter_late(call);
		return true;
	}

	const struct poll_site *site = poll_count(call);

	if (site)
		EMIT_OUT(call, mpi_probe_tested, asked->recv.peer, asked->recv.tag, asked->scope, site->region,
			 site->stack);
	return false;
}

void message_probe(struct call *call)
{
	struct request request = message_describe(call, false, true);
	struct status ours = {0};
	const char *status = call_statuses(call, &ours);

	if (!HAS(call, flag)) {
		call_enter(call);
		if (request.parts)
			EMIT_IN(call, mpi_probe_begin, request.recv.peer, request.recv.tag, request.scope);
		call_forward(call);
	} else if (!probe_poll(call, &request)) {
		return;
	}
	if (call->result || !request.parts)
		return;
	request.recv = status_read(status, request.peers);
	EMIT_OUT(call, mpi_probe, request.recv.peer, request.recv.tag, request.recv.bytes, request.scope);
	if (!HAS(call, message))
		return;
	request.has_no_status = true;
	request_number(&request);
	EMIT_OUT(call, mpi_recv_request, request.recv.peer, request.recv.tag, request.scope, request.id);
	request_keep(HANDLE_MESSAGE, POINTER(call, message), &request);
}

/* The receive that a matched probe posted; one with no parts for MPI_MESSAGE_NO_PROC. */
static struct request matched_take(const struct call *call)
{
	HANDLES_LOCKED;
	struct request *kept = request_take(HANDLE_MESSAGE, HANDLE_BEHIND(call, message), NULL), request = {0};

	if (kept) {
		request = *kept;
		request_release(kept);
	}
	return request;
}

void matched_receive(struct call *call)
{
	struct request request = matched_take(call);

	call_enter(call);
	if (request.id)
		EMIT_IN(call, mpi_request_wait, request.id, 1, false);
	if (call_forward(call) || call_was_truncated(call))
		request_finish(call, &request, NULL);
}

void matched_post(struct call *call)
{
	struct request request = matched_take(call);

	call_enter(call);
	if (call_forward(call))
		request_keep(HANDLE_REQUEST, POINTER(call, request), &request);
}
