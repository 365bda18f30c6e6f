/*
 * Rank 0's sender needs a lock that its receiver holds, and rank 1 answers only once it has heard from the sender.
 * With an argument, rank 0 merely sleeps.
 */
#include "tests/programs/known.h"

#include <mpi.h>
#include <unistd.h>

static pthread_mutex_t mailbox_lock = PTHREAD_MUTEX_INITIALIZER;

static SITE void *send_request(void *unused)
{
	pthread_mutex_lock(&mailbox_lock);
	MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
	pthread_mutex_unlock(&mailbox_lock);
	return unused;
}

static SITE void *receive_answer(void *unused)
{
	pthread_mutex_lock(&mailbox_lock);
	MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	pthread_mutex_unlock(&mailbox_lock);
	return unused;
}

int main(int argc, char **argv)
{
	int rank, level;
	pthread_t receiver;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0 && argc > 1) {
		pause();
	} else if (rank == 0) {
		pthread_create(&receiver, NULL, receive_answer, NULL);
		while (!__atomic_load_n(&mailbox_lock.__data.__lock, __ATOMIC_ACQUIRE))
			work_ms(1);
		send_request(NULL);
	} else {
		MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
