/* Small situations, each named by the argument. */
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, value[2];
static char *program;

static void polls(void)
{
	MPI_Request request;
	int done;

	MPI_Irecv(value, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
	for (int i = 0; i < 10000; i++) {
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
		MPI_Iprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
		if (i % 2)
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	}
	MPI_Send(value + 1, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void own_work(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static void *volatile block;

	for (int i = 0; i < 10; i++) {
		MPI_Allreduce(value, value + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		pthread_mutex_lock(&mutex);
		block = malloc(12345);
		free(block);
		pthread_mutex_unlock(&mutex);
	}
}

static void truncation(void)
{
	MPI_Request request;

	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	for (int tag = 0; rank == 0 && tag < 2; tag++)
		MPI_Send(value, 2, MPI_INT, 1, tag, MPI_COMM_WORLD);
	if (rank == 0)
		return;
	MPI_Irecv(value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
	if (MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS ||
	    MPI_Recv(value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS)
		abort();
}

static jmp_buf way_out;

static void jump_out(MPI_Comm *comm, int *code, ...)
{
	(void)comm, (void)code;
	longjmp(way_out, 1);
}

static __attribute__((noinline)) int barrier_from_deeper(void)
{
	return MPI_Barrier(MPI_COMM_WORLD) + rank;
}

static void jump(void)
{
	MPI_Errhandler handler;

	MPI_Comm_create_errhandler(jump_out, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	if (!setjmp(way_out))
		MPI_Send(value, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
	value[0] = barrier_from_deeper();
}

/* Rank 0 ends the job once it has heard from rank 1, which then waits for good. */
static void ending(void (*end)(void))
{
	if (rank == 1)
		MPI_Sendrecv(value, 1, MPI_INT, 0, 1, value + 1, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Recv(value, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	end();
}

static void job_abort(void)
{
	MPI_Abort(MPI_COMM_WORLD, 42);
}

static void self_kill(void)
{
	raise(SIGKILL);
}

/* Starts with capture off. Its communicator and request are made before it is switched on. */
static void paused(void)
{
	MPI_Request request;
	MPI_Comm backwards;

	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
	MPI_Irecv(value, 1, MPI_INT, MPI_ANY_SOURCE, 0, backwards, &request);
	kill(getppid(), SIGUSR1);
	while (access(rank ? "resumed.1" : "resumed.0", F_OK) != 0) {
		MPI_Barrier(MPI_COMM_SELF);
		usleep(20000);
	}
	MPI_Send(value + 1, 1, MPI_INT, rank, 0, backwards);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void spawn(void)
{
	MPI_Comm other;

	MPI_Comm_get_parent(&other);
	if (other == MPI_COMM_NULL) {
		MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
			       MPI_ERRCODES_IGNORE);
		MPI_Send(value, 1, MPI_INT, 0, 5, other);
	} else {
		MPI_Recv(value, 1, MPI_INT, 0, 5, other, MPI_STATUS_IGNORE);
	}
	MPI_Comm_disconnect(&other);
}

#ifdef MPI_SESSION_NULL
static int session(void)
{
	MPI_Session first, own;
	MPI_Group group;
	MPI_Comm comm;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
	MPI_Session_finalize(&first);
	MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	MPI_Comm_rank(comm, &rank);
	MPI_Sendrecv_replace(value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
	MPI_Comm_free(&comm);
	MPI_Group_free(&group);
	return MPI_Session_finalize(&own);
}
#endif

int main(int argc, char **argv)
{
	program = argv[0];
#define IS(name) (strcmp(argv[1], name) == 0)
#ifdef MPI_SESSION_NULL
	if (IS("session"))
		return session();
#endif
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (IS("polls"))
		polls();
	if (IS("own_work"))
		own_work();
	if (IS("truncation"))
		truncation();
	if (IS("jump"))
		jump();
	if (IS("abort") || IS("kill"))
		ending(IS("abort") ? job_abort : self_kill);
	if (IS("paused"))
		paused();
	if (IS("spawn"))
		spawn();
	return MPI_Finalize();
}
