/* Rank 0 is late for every message to rank 1, or with an argument for one exchange along a line of ranks. */
#include "tests/programs/known.h"

#include <mpi.h>

enum { MESSAGES = 40, LATE_MS = 50 };

static void line_exchange(int rank, int size)
{
	int neighbours[2];
	MPI_Comm line;

	MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &(int){0}, 0, &line);
	if (rank == 0)
		work_ms(10L * LATE_MS);
	MPI_Neighbor_allgather(&rank, 1, MPI_INT, neighbours, 1, MPI_INT, line);
	MPI_Comm_free(&line);
}

int main(int argc, char **argv)
{
	int rank, size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (argc > 1)
		line_exchange(rank, size);
	for (int i = 0, value = 0; i < MESSAGES && argc == 1; i++) {
		if (rank == 0) {
			work_ms(LATE_MS);
			MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
		} else {
			MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		}
	}
	return MPI_Finalize();
}
