/* Another PMPI tool. It writes how many messages and bytes its rank sent to counted.RANK. */
#include <mpi.h>
#include <stdio.h>

static long messages, bytes;

static void note(int count, MPI_Datatype type, int peer)
{
	int size;

	PMPI_Type_size(type, &size);
	messages += peer != MPI_PROC_NULL;
	bytes += peer != MPI_PROC_NULL ? (long)count * size : 0;
}

#define BLOCKING(name)                                                                                                 \
	int MPI_##name(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)             \
	{                                                                                                              \
		note(count, type, peer);                                                                               \
		return PMPI_##name(buffer, count, type, peer, tag, comm);                                              \
	}
#define IMMEDIATE(name)                                                                                                \
	int MPI_##name(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,             \
		       MPI_Request *request)                                                                           \
	{                                                                                                              \
		note(count, type, peer);                                                                               \
		return PMPI_##name(buffer, count, type, peer, tag, comm, request);                                     \
	}

BLOCKING(Send)
BLOCKING(Ssend)
BLOCKING(Rsend)
IMMEDIATE(Isend)
IMMEDIATE(Issend)

int MPI_Sendrecv(const void *out, int count, MPI_Datatype type, int peer, int tag, void *in, int room,
		 MPI_Datatype in_type, int source, int in_tag, MPI_Comm comm, MPI_Status *status)
{
	note(count, type, peer);
	return PMPI_Sendrecv(out, count, type, peer, tag, in, room, in_type, source, in_tag, comm, status);
}

int MPI_Finalize(void)
{
	char name[32];
	int rank;

	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(name, sizeof(name), "counted.%d", rank);

	FILE *file = fopen(name, "w");

	fprintf(file, "[%ld,%ld]\n", messages, bytes);
	fclose(file);
	return PMPI_Finalize();
}
