/* One rank starts and ends operations with itself in a random order, so handles are shared and reused in every way. */
#include "expect.h"

enum { SLOTS = 12, STEPS = 3000, SEED = 1 };

/* A send and its receive, each with the number of its request, or 0. */
static struct slot {
	MPI_Request send, receive;
	int send_number, receive_number, length, in[4];
} slots[SLOTS];

static void slot_start(int tag)
{
	static const int out[4];
	struct slot *slot = &slots[tag];
	int peer = random() % 4 ? 0 : MPI_PROC_NULL;

	slot->length = (int)(random() % 5);
	CALL(MPI_Irecv, slot->in, 4, MPI_INT, peer, tag, WORLD, &slot->receive);
	if ((slot->receive_number = peer ? 0 : ++last_request))
		EXPECT("mpi_recv_request 0 %d " W " %d", tag, last_request);
	CALL(MPI_Isend, out, slot->length, MPI_INT, peer, tag, WORLD, &slot->send);
	if ((slot->send_number = peer ? 0 : ++last_request))
		EXPECT("mpi_send_request 0 %d %d " W " %d", tag, 4 * slot->length, last_request);
}

static void request_end(MPI_Request *request, int number)
{
	int done;

	if (random() % 2)
		POLL(done, MPI_Test, request, &done, MPI_STATUS_IGNORE);
	else if (number)
		wait_expect(request, number);
	else
		CALL(MPI_Wait, request, MPI_STATUS_IGNORE);
}

/* False if the slot is idle. */
static int slot_end_one(int tag)
{
	struct slot *slot = &slots[tag];

	if (slot->send != MPI_REQUEST_NULL && (slot->receive == MPI_REQUEST_NULL || random() % 2)) {
		request_end(&slot->send, slot->send_number);
		if (slot->send_number)
			EXPECT("mpi_send_complete %d", slot->send_number);
	} else if (slot->receive != MPI_REQUEST_NULL) {
		request_end(&slot->receive, slot->receive_number);
		if (slot->receive_number)
			EXPECT("mpi_recv_complete 0 %d %d " W " %d", tag, 4 * slot->length, slot->receive_number);
	} else {
		return 0;
	}
	return 1;
}

int main(void)
{
	start();
	srandom(SEED);
	for (int tag = 0; tag < SLOTS; tag++)
		slots[tag].send = slots[tag].receive = MPI_REQUEST_NULL;
	for (int step = 0; step < STEPS; step++) {
		int tag = (int)(random() % SLOTS);

		if (!slot_end_one(tag))
			slot_start(tag);
	}
	for (int tag = 0; tag < SLOTS; tag++)
		while (slot_end_one(tag))
			continue;
	return finish();
}
