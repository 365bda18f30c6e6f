/* Two ranks. In each function rank 0 is late, and rank 1 waits in another way. With an argument, they hang instead. */
#include "tests/programs/known.h"

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LATE_MS = 300 };

static int rank, in, out = 1;
static MPI_Win window;
pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;

static void delay(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		work_ms(LATE_MS);
}

static int send_if_first(void)
{
	delay();
	if (rank == 0)
		MPI_Send(&out, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
	return rank == 0;
}

static void receive(int peer)
{
	MPI_Recv(&in, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void messages(void)
{
	MPI_Request request;

	if (!send_if_first())
		receive(0);
	if (!send_if_first()) {
		MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		receive(0);
	}
	if (!send_if_first()) {
		MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
		for (int is_done = 0; !is_done;)
			MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
	}
	delay(); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): the test has completed the request */
	if (rank == 0)
		receive(1);
	else
		MPI_Ssend(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

static void collectives(void)
{
	MPI_Request request;

	delay();
	MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	delay();
	MPI_Bcast(&out, 1, MPI_INT, 0, MPI_COMM_WORLD);
	delay();
	MPI_Reduce(&out, &in, 1, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
	delay();
	MPI_Scan(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	delay();
	MPI_Iallreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void one_sided(void)
{
	MPI_Group world, other;
	int *exposed;

	MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
	MPI_Win_fence(0, window);
	delay();
	MPI_Put(&out, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_excl(world, 1, &rank, &other);
	delay();
	if (rank == 0) {
		MPI_Win_start(other, 0, window);
		MPI_Put(&out, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
		MPI_Win_complete(window);
	} else {
		MPI_Win_post(other, 0, window);
		MPI_Win_wait(window);
	}
	MPI_Win_free(&window);
}

SITE static void *compact_cache(void *unused)
{
	pthread_mutex_lock(&cache_lock);
	pthread_barrier_wait(&held);
	work_ms(5L * LATE_MS);
	pthread_mutex_unlock(&cache_lock);
	return unused;
}

static void behind_a_lock(void)
{
	pthread_t compactor;

	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 1) {
		MPI_Sendrecv(&out, 1, MPI_INT, MPI_PROC_NULL, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
		return;
	}
	pthread_barrier_init(&held, NULL, 2);
	pthread_create(&compactor, NULL, compact_cache, NULL);
	pthread_barrier_wait(&held);
	pthread_mutex_lock(&cache_lock);
	pthread_mutex_unlock(&cache_lock);
	MPI_Send(&out, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
	pthread_join(compactor, NULL);
}

static void go_wrong(const char *how)
{
	if (strcmp(how, "stray") == 0) {
		if (rank == 0)
			MPI_Send(&out, 1, MPI_INT, 1, 7, MPI_COMM_WORLD);
		return;
	}
	printf("%d\n", getpid());
	fflush(stdout);
	if (strcmp(how, "receives") == 0 || (rank == 1 && strcmp(how, "barrier") == 0))
		receive(1 - rank);
	else if (strcmp(how, "sends") == 0)
		MPI_Ssend(&out, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
	else if (strcmp(how, "roots") == 0)
		MPI_Bcast(&out, 1, MPI_INT, 1 - rank, MPI_COMM_WORLD);
	else if (strcmp(how, "barrier") == 0)
		MPI_Barrier(MPI_COMM_WORLD);
	else if (rank == 1)
		receive(MPI_ANY_SOURCE);
}

int main(int argc, char **argv)
{
	int provided;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (argc > 1) {
		go_wrong(argv[1]);
	} else {
		messages();
		collectives();
		one_sided();
		behind_a_lock();
	}
	MPI_Finalize();
	return 0;
}
