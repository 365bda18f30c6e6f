/* Two ranks of four threads. Each thread exchanges messages of its own size and tag, and they all share handles. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>

enum { THREADS = 4, ROUNDS = 20, AT_ONCE = 25 };

static int rank;

static void *exchange(void *data)
{
	int tag = (int)(intptr_t)data, out[THREADS] = {0}, in[AT_ONCE][THREADS], done;
	MPI_Request requests[2 * AT_ONCE];
	MPI_Datatype type;

	for (int round = 0; round < ROUNDS; round++) {
		MPI_Type_contiguous(tag, MPI_INT, &type);
		MPI_Type_commit(&type);
		for (int i = 0; i < AT_ONCE; i++) {
			MPI_Irecv(in[i], THREADS, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, &requests[2 * i]);
			MPI_Isend(out, 1, type, 1 - rank, tag, MPI_COMM_WORLD, &requests[2 * i + 1]);
		}
		MPI_Type_free(&type);
		while (MPI_Testall(2 * AT_ONCE, requests, &done, MPI_STATUSES_IGNORE), !done)
			sched_yield();
	}
	MPI_Iprobe(1 - rank, 99, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	int level;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (intptr_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, exchange, (void *)(i + 1));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return MPI_Finalize() || level != MPI_THREAD_MULTIPLE;
}
