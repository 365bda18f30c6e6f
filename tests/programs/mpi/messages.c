/* Two ranks. Every kind of point-to-point call, with rank 0 as the sender. */
#include "expect.h"

static int out[100], in[100];

static void receive(int tag, int bytes)
{
	CALL(MPI_Recv, in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
	EXPECT("mpi_recv_begin any any " W "\nmpi_recv 0 %d %d " W, tag, bytes);
}

static void send(int tag)
{
	CALL(MPI_Send, out, 1, MPI_INT, 1, tag, WORLD);
	EXPECT("mpi_send 1 %d 4 " W, tag);
}

static int receive_post(int tag, MPI_Request *request)
{
	CALL(MPI_Irecv, in + tag % 100, 1, MPI_INT, 0, tag, WORLD, request);
	EXPECT("mpi_recv_request 0 %d " W " %d", tag, ++last_request);
	return last_request;
}

static void arrival_expect(int tag, int number)
{
	EXPECT("mpi_recv_complete 0 %d 4 " W " %d", tag, number);
}

#define SEND(function, tag) (CALL(function, out, 1, MPI_INT, 1, tag, WORLD), EXPECT("mpi_send 1 %d 4 " W, tag))
#define ISEND(function, tag)                                                                                           \
	(CALL(function, out, 1, MPI_INT, 1, tag, WORLD, &request),                                                     \
	 EXPECT("mpi_send_request 1 %d 4 " W " %d", tag, ++last_request), wait_expect(&request, last_request),         \
	 EXPECT("mpi_send_complete %d", last_request))

static void send_modes(void)
{
	static char space[1000 + 2 * MPI_BSEND_OVERHEAD];
	MPI_Request request, requests[6];
	int first = last_request + 1, size;
	void *detached;

	for (int tag = 0; rank == 1 && tag < 6; tag++)
		receive_post(tag, &requests[tag]);
	barrier(WORLD, W);
	if (rank == 1) {
		CALL(MPI_Waitall, 6, requests, MPI_STATUSES_IGNORE);
		EXPECT("mpi_request_wait %d 6 false", first);
		for (int tag = 0; tag < 6; tag++)
			arrival_expect(tag, first + tag);
		return;
	}
	MPI_Buffer_attach(space, sizeof(space));
	SEND(MPI_Bsend, 0);
	SEND(MPI_Rsend, 1);
	SEND(MPI_Ssend, 2);
	ISEND(MPI_Ibsend, 3);
	ISEND(MPI_Irsend, 4);
	ISEND(MPI_Issend, 5);
	CALL(MPI_Buffer_detach, &detached, &size);
}

/* The library gives the second datatype the first one's handle. */
static void datatypes(void)
{
	for (int length = 3; length <= 4; length++) {
		MPI_Datatype type;

		MPI_Type_vector(length, 1, 2, MPI_INT, &type);
		MPI_Type_commit(&type);
		if (rank == 0) {
			CALL(MPI_Send, out, 2, type, 1, 7, WORLD);
			EXPECT("mpi_send 1 7 %d " W, 8 * length);
		} else {
			receive(7, 8 * length);
		}
		MPI_Type_free(&type);
	}
}

static void exchanges(void)
{
	int other = 1 - rank;
	MPI_Status status;

	CALL(MPI_Sendrecv, out, 1 + rank, MPI_INT, other, rank, in, 9, MPI_INT, other, MPI_ANY_TAG, WORLD, &status);
	EXPECT("mpi_send %d %d %d " W "\nmpi_recv_begin %d any " W, other, rank, 4 + 4 * rank, other);
	EXPECT("mpi_recv %d %d %d " W, other, other, 4 + 4 * other);
	CHECK(status.MPI_SOURCE == other && status.MPI_TAG == other);
	CALL(MPI_Sendrecv_replace, in, 2, MPI_INT, rank ? MPI_PROC_NULL : 1, 3, rank ? 0 : MPI_PROC_NULL, 3, WORLD,
	     MPI_STATUS_IGNORE);
	EXPECT("%s", rank ? "mpi_recv_begin 0 3 " W "\nmpi_recv 0 3 8 " W : "mpi_send 1 3 8 " W);
}

static void probes(void)
{
	MPI_Message message;
	MPI_Request request;
	int found;

	if (rank == 0) {
		for (int tag = 10; tag < 13; tag++)
			send(tag);
		return;
	}
	CALL(MPI_Probe, MPI_ANY_SOURCE, 10, WORLD, MPI_STATUS_IGNORE);
	EXPECT("mpi_probe_begin any 10 " W "\nmpi_probe 0 10 4 " W);
	POLL(found, MPI_Iprobe, 0, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
	EXPECT("mpi_probe 0 10 4 " W);
	receive(10, 4);

	CALL(MPI_Mprobe, 0, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
	EXPECT("mpi_probe_begin 0 any " W "\nmpi_probe 0 11 4 " W "\nmpi_recv_request 0 11 " W " %d", ++last_request);
	CALL(MPI_Mrecv, in, 9, MPI_INT, &message, MPI_STATUS_IGNORE);
	EXPECT("mpi_request_wait %d 1 false", last_request);
	arrival_expect(11, last_request);

	POLL(found, MPI_Improbe, 0, 12, WORLD, &found, &message, MPI_STATUS_IGNORE);
	EXPECT("mpi_probe 0 12 4 " W "\nmpi_recv_request 0 12 " W " %d", ++last_request);
	CALL(MPI_Imrecv, in, 9, MPI_INT, &message, &request);
	wait_expect(&request, last_request);
	arrival_expect(12, last_request);
}

/* Beside each request that completes lies a null one, and one that is cancelled in the end. */
static void completions(void)
{
	MPI_Request requests[3] = {MPI_REQUEST_NULL};
	int done, index, indices[3];

	for (int tag = 20; rank == 0 && tag < 27; tag++)
		send(tag);
	if (rank == 0)
		return;

	int never = receive_post(99, &requests[1]);

	receive_post(20, &requests[2]);
	CALL(MPI_Waitany, 3, requests, &index, MPI_STATUS_IGNORE);
	EXPECT("mpi_request_wait %d 2 true", never);
	arrival_expect(20, last_request);
	receive_post(21, &requests[2]);
	CALL(MPI_Waitsome, 3, requests, &done, indices, MPI_STATUSES_IGNORE);
	EXPECT("mpi_request_wait %d 1 true\nmpi_request_wait %d 1 true", never, last_request);
	arrival_expect(21, last_request);
	receive_post(22, &requests[2]);
	POLL(done, MPI_Testany, 3, requests, &index, &done, MPI_STATUS_IGNORE);
	arrival_expect(22, last_request);
	receive_post(23, &requests[2]);
	POLL(done, MPI_Testsome, 3, requests, &done, indices, MPI_STATUSES_IGNORE);
	arrival_expect(23, last_request);
	receive_post(24, &requests[2]);
	POLL(done, MPI_Test, &requests[2], &done, MPI_STATUS_IGNORE);
	arrival_expect(24, last_request);
	receive_post(25, &requests[2]);
	POLL(done, MPI_Request_get_status, requests[2], &done, MPI_STATUS_IGNORE);
	arrival_expect(25, last_request);
	CALL(MPI_Wait, &requests[2], MPI_STATUS_IGNORE);
	receive_post(26, &requests[2]);
	CALL(MPI_Cancel, &requests[1]);
	POLL(done, MPI_Testall, 3, requests, &done, MPI_STATUSES_IGNORE);
	EXPECT("mpi_cancelled %d", never);
	arrival_expect(26, last_request);

	receive_post(99, &requests[1]);
	CALL(MPI_Cancel, &requests[1]);
	CALL(MPI_Request_free, &requests[1]);
	EXPECT("mpi_cancelled %d", last_request);
}

static void persistent_requests(void)
{
	MPI_Request request;

	if (rank == 0)
		CALL(MPI_Send_init, out, 1, MPI_INT, 1, 30, WORLD, &request);
	else
		CALL(MPI_Recv_init, in, 5, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request);
	for (int round = 0; round < 2; round++) {
		if (round)
			CALL(MPI_Startall, 1, &request);
		else
			CALL(MPI_Start, &request);
		EXPECT("%s " W " %d", rank ? "mpi_recv_request 0 any" : "mpi_send_request 1 30 4", ++last_request);
		wait_expect(&request, last_request);
		EXPECT("%s %d", rank ? "mpi_recv_complete 0 30 4 " W : "mpi_send_complete", last_request);
	}
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
	CALL(MPI_Request_free, &request);
}

/* Small sends end at once and share a handle, as do operations with no peer. */
static void shared_handles(void)
{
	enum { MANY = 50 };
	MPI_Request requests[MANY], nothing[2];
	int first = last_request + 1;

	if (rank == 1) {
		for (int tag = 0; tag < MANY; tag++)
			receive(tag, 4);
		return;
	}
	CALL(MPI_Irecv, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &nothing[0]);
	CALL(MPI_Isend, out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &nothing[1]);
	for (int tag = 0; tag < MANY; tag++) {
		CALL(MPI_Isend, out, 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
		EXPECT("mpi_send_request 1 %d 4 " W " %d", tag, ++last_request);
	}
	CALL(MPI_Request_free, &requests[0]);
	EXPECT("mpi_request_freed %d", first);
	CALL(MPI_Waitall, MANY, requests, MPI_STATUSES_IGNORE);
	EXPECT("mpi_request_wait %d %d false", first + 1, MANY - 1);
	for (int tag = 1; tag < MANY; tag++)
		EXPECT("mpi_send_complete %d", first + tag);
	CALL(MPI_Waitall, 2, nothing, MPI_STATUSES_IGNORE);
}

/* Only this communicator's errors are not fatal, so the tracer must raise none of its own. */
static void errors(void)
{
	MPI_Comm lenient;

	CALL(MPI_Comm_dup, WORLD, &lenient);
	collective_expect("comm_create", W, "null", 0, 0);
	EXPECT("mpi_communicator_create lenient " W " [0,1]");
	MPI_Comm_set_name(lenient, "lenient");
	MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
	FAIL(MPI_Send, out, 1, MPI_DATATYPE_NULL, 0, 0, lenient);
	EXPECT("mpi_send 0 0 0 lenient\nmpi_call_failed");
	FAIL(MPI_Send, out, 1, MPI_INT, 1000000, 0, lenient);
	EXPECT("mpi_send outside 0 4 lenient\nmpi_call_failed");
}

#if MPI_VERSION >= 4
static void version_4(void)
{
	MPI_Request request;
	int other = 1 - rank;

	CALL(MPI_Sendrecv_c, out, 3, MPI_INT, other, 1, in, 1LL << 33, MPI_BYTE, other, 1, WORLD, MPI_STATUS_IGNORE);
	EXPECT("mpi_send %d 1 12 " W "\nmpi_recv_begin %d 1 " W "\nmpi_recv %d 1 12 " W, other, other, other);
	CALL(MPI_Isendrecv, out, 3, MPI_INT, other, 2, in, 3, MPI_INT, other, 2, WORLD, &request);
	EXPECT("mpi_send_request %d 2 12 " W " %d", other, last_request + 1);
	EXPECT("mpi_recv_request %d 2 " W " %d", other, last_request + 2);
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
	EXPECT("mpi_request_wait %d 2 false\nmpi_send_complete %d", last_request + 1, last_request + 1);
	EXPECT("mpi_recv_complete %d 2 12 " W " %d", other, last_request += 2);

	if (rank == 0)
		CALL(MPI_Psend_init, out, 2, 5, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &request);
	else
		CALL(MPI_Precv_init, in, 2, 5, MPI_INT, 0, 3, WORLD, MPI_INFO_NULL, &request);
	CALL(MPI_Start, &request);
	EXPECT("%s " W " %d", rank ? "mpi_recv_request 0 3" : "mpi_send_request 1 3 40", ++last_request);
	if (rank == 0)
		CALL(MPI_Pready_range, 0, 1, request);
	wait_expect(&request, last_request);
	EXPECT("%s %d", rank ? "mpi_recv_complete 0 3 40 " W : "mpi_send_complete", last_request);
	CALL(MPI_Request_free, &request);
}
#endif

int main(void)
{
	start();
	send_modes();
	datatypes();
	exchanges();
	probes();
	completions();
	persistent_requests();
	shared_handles();
	errors();
#if MPI_VERSION >= 4
	version_4();
#endif
	return finish();
}
