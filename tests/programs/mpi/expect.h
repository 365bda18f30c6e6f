/* Each rank writes the events that it must cause to expected.RANK, in the form that tests/mpi.bash gives the trace's.
 */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define W "MPI_COMM_WORLD"

static FILE *expected;
static int rank, last_request;

#define EXPECT(format, ...) fprintf(expected, format "\n", ##__VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))
#define CALL(function, ...) (EXPECT("enter " #function), CHECK(function(__VA_ARGS__) == MPI_SUCCESS))
#define FAIL(function, ...) (EXPECT("enter " #function), CHECK(function(__VA_ARGS__) != MPI_SUCCESS))
/* Only the poll that succeeds is a region. */
#define POLL(is_done, function, ...)                                                                                   \
	do {                                                                                                           \
		EXPECT("enter " #function);                                                                            \
		do                                                                                                     \
			function(__VA_ARGS__);                                                                         \
		while (!(is_done));                                                                                    \
	} while (0)

static inline void start(void)
{
	char name[32];

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	snprintf(name, sizeof(name), "expected.%d", rank);
	expected = fopen(name, "w");
	EXPECT("enter MPI_Init");
}

static inline int finish(void)
{
	CALL(MPI_Finalize, );
	return fclose(expected);
}

static inline void collective_expect(const char *operation, const char *communicator, const char *root, int sent,
				     int received)
{
	EXPECT("mpi_collective_begin %s %s %s", operation, communicator, root);
	EXPECT("mpi_collective_end %s %s %s %d %d", operation, communicator, root, sent, received);
}

static inline void barrier(MPI_Comm communicator, const char *name)
{
	CALL(MPI_Barrier, communicator);
	collective_expect("barrier", name, "null", 0, 0);
}

static inline void wait_expect(MPI_Request *request, int number)
{
	CALL(MPI_Wait, request, MPI_STATUS_IGNORE);
	EXPECT("mpi_request_wait %d 1 false", number);
}
