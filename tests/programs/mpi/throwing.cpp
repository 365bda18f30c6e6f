// An error handler throws through the tracer's frames.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

static void throw_code(MPI_Comm *, int *code, ...)
{
	throw *code;
}

int main()
{
	MPI_Errhandler handler;
	int value = 0;

	MPI_Init(nullptr, nullptr);
	MPI_Comm_create_errhandler(throw_code, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	try {
		MPI_Send(&value, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
	} catch (int) {
		MPI_Barrier(MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
