/* Two ranks, each aiming at the other through a communicator whose ranks run backwards. */
#include "expect.h"

static MPI_Win win;
static int other, target, out[4], in[4];

static void window_collective_expect(const char *operation)
{
	EXPECT("mpi_rma_collective_begin %s table\nmpi_rma_collective_end %s table", operation, operation);
}

static void transfer_expect(int put_bytes, int got_bytes, const char *atomic, int request)
{
	if (put_bytes)
		EXPECT("mpi_rma_put_start table %d %d %s %d", other, put_bytes, atomic, request);
	if (got_bytes)
		EXPECT("mpi_rma_get_start table %d %d %s %d", other, got_bytes, atomic, request);
	if (put_bytes)
		EXPECT("mpi_rma_put_end table %d %d", other, put_bytes);
	if (got_bytes)
		EXPECT("mpi_rma_get_end table %d %d", other, got_bytes);
}

static void fenced(void)
{
	CALL(MPI_Win_fence, 0, win);
	window_collective_expect("win_fence");
	CALL(MPI_Put, out, 2, MPI_INT, target, 0, 2, MPI_INT, win);
	transfer_expect(8, 0, "false", 0);
	CALL(MPI_Get, in, 3, MPI_INT, target, 4, 3, MPI_INT, win);
	transfer_expect(0, 12, "false", 0);
	CALL(MPI_Accumulate, out, 1, MPI_INT, target, 8, 1, MPI_INT, MPI_SUM, win);
	transfer_expect(4, 0, "true", 0);
	CALL(MPI_Put, out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, win);
	CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, win);
	window_collective_expect("win_fence");
}

static void epochs(void)
{
	MPI_Group all, partner;
	int done;

	MPI_Comm_group(WORLD, &all);
	MPI_Group_incl(all, 1, &other, &partner);
	for (int round = 0; round < 2; round++) {
		CALL(MPI_Win_post, partner, 0, win);
		EXPECT("mpi_rma_gats win_post table [%d]", other);
		CALL(MPI_Win_start, partner, 0, win);
		EXPECT("mpi_rma_gats win_start table [%d]", other);
		CALL(MPI_Win_complete, win);
		EXPECT("mpi_rma_gats win_complete table [%d]", other);
		if (round)
			POLL(done, MPI_Win_test, win, &done);
		else
			CALL(MPI_Win_wait, win);
		EXPECT("mpi_rma_gats win_wait table [%d]", other);
	}
}

static void locked(void)
{
	MPI_Request request;

	CALL(MPI_Win_lock, MPI_LOCK_EXCLUSIVE, target, 0, win);
	EXPECT("mpi_rma_lock table %d false", other);
	CALL(MPI_Fetch_and_op, out, in, MPI_INT, target, 0, MPI_SUM, win);
	transfer_expect(4, 4, "true", 0);
	CALL(MPI_Get_accumulate, out, 1, MPI_INT, in + 2, 1, MPI_INT, target, 2, 1, MPI_INT, MPI_NO_OP, win);
	transfer_expect(0, 4, "true", 0);
	CALL(MPI_Win_flush, target, win);
	EXPECT("mpi_rma_flush table %d false", other);
	CALL(MPI_Win_unlock, target, win);
	EXPECT("mpi_rma_unlock table %d", other);

	CALL(MPI_Win_lock_all, 0, win);
	EXPECT("mpi_rma_lock table any true");
	CALL(MPI_Compare_and_swap, out, out + 1, in + 3, MPI_INT, target, 5, win);
	transfer_expect(4, 4, "true", 0);
	CALL(MPI_Rget_accumulate, out, 2, MPI_INT, in, 2, MPI_INT, target, 0, 2, MPI_INT, MPI_SUM, win, &request);
	transfer_expect(8, 8, "true", ++last_request);
	wait_expect(&request, last_request);
	EXPECT("mpi_rma_complete table %d", last_request);
	CALL(MPI_Win_flush_local_all, win);
	EXPECT("mpi_rma_flush table any true");
	CALL(MPI_Win_unlock_all, win);
	EXPECT("mpi_rma_unlock table any");
}

int main(void)
{
	MPI_Comm backwards;
	int *memory;

	start();
	other = 1 - rank;
	target = rank;
	CALL(MPI_Comm_split, WORLD, 0, -rank, &backwards);
	collective_expect("comm_create", W, "null", 0, 0);
	EXPECT("mpi_communicator_create " W " [1,0]");
	CALL(MPI_Win_allocate, 64, sizeof(int), MPI_INFO_NULL, backwards, &memory, &win);
	window_collective_expect("win_create");
	if (rank == 0)
		MPI_Win_set_name(win, "table");
	fenced();
	epochs();
	locked();
	CALL(MPI_Win_free, &win);
	window_collective_expect("win_free");
	return finish();
}
