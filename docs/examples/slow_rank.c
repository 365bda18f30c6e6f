/* A chain of ranks, each of which needs its left neighbour's halo. Rank 0 also writes a log, unless told not to. */
#include <mpi.h>
#include <unistd.h>

__attribute__((noinline)) static void pass_halo(int rank, int ranks)
{
	double halo = 0;

	if (rank > 0)
		MPI_Recv(&halo, 1, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank + 1 < ranks)
		MPI_Send(&halo, 1, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int step = 0; step < 5; step++) {
		MPI_Barrier(MPI_COMM_WORLD);
		if (rank == 0 && argc == 1)
			usleep(200000); /* writing the log */
		pass_halo(rank, ranks);
		usleep(20000); /* computing */
	}
	MPI_Finalize();
	return 0;
}
