/* A stand-in for MPI, such as serial builds bring along. With -DPROFILED it has PMPI too, like an MPI of another make.
 */
#ifndef MARK
#define MARK 1
#endif

int MPI_Comm_rank(int comm, int *rank)
{
	(void)comm;
	return *rank = 0;
}

int MPI_Init(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	return MARK;
}

int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l)
{
	return (int)(a + b + c + d + e + f + g + h + i + j + k + l);
}

#ifdef PROFILED
int PMPI_Init(int *, char ***) __attribute__((alias("MPI_Init")));
#endif

void serial_run(int *results)
{
	results[0] = MPI_Init(0, 0);
	results[1] = MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
}
