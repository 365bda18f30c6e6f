#include "tests/support/job.h"

struct job_rank job_rank(struct generator *generator, uint32_t rank, uint32_t ranks, bool is_killed)
{
	uint32_t process =
		GENERATE_PROCESS(generator, .pid = 100 + rank, .rank = rank, .ranks = ranks, .exited = !is_killed);

	return job_thread(&(struct job_rank){.generator = generator,
					     .process = process,
					     .world = generate_communicator(generator, 1, ranks)},
			  100 + rank);
}

struct job_rank job_thread(const struct job_rank *rank, uint32_t tid)
{
	struct job_rank thread = *rank;

	thread.thread = generate_thread(rank->generator, rank->process, tid);
	thread.stack = generate_stack(rank->generator, "main");
	return thread;
}

static enum tracerun_role role_of(const char *name)
{
	static const struct {
		const char *name;
		enum tracerun_role role;
	} roles[] = {
		{"MPI_Init", TRACERUN_ROLE_INIT},	 {"MPI_Finalize", TRACERUN_ROLE_FINALIZE},
		{"MPI_Test", TRACERUN_ROLE_TEST},	 {"MPI_Sendrecv", TRACERUN_ROLE_SEND_RECEIVE},
		{"MPI_Put", TRACERUN_ROLE_RMA_TRANSFER},
	};

	for (unsigned i = 0; i < G_N_ELEMENTS(roles); i++)
		if (strcmp(roles[i].name, name) == 0)
			return roles[i].role;
	return TRACERUN_ROLE_OTHER;
}

uint32_t job_region(struct job_rank *rank, const char *name)
{
	unsigned at = 0;

	while (rank->regions[at].name && rank->regions[at].name != name)
		at++;
	g_assert(at + 1 < G_N_ELEMENTS(rank->regions));
	if (!rank->regions[at].name) {
		rank->regions[at].name = name;
		rank->regions[at].id = generate_region(rank->generator, name, TRACERUN_PARADIGM_MPI, role_of(name));
	}
	return rank->regions[at].id;
}

void job_enter(struct job_rank *rank, const char *name, uint64_t time)
{
	rank->region = job_region(rank, name);
	WRITE_EVENT(rank->thread, time, enter, .region = rank->region, .stack = rank->stack);
}

void job_leave(struct job_rank *rank, uint64_t time)
{
	if (time)
		WRITE_EVENT(rank->thread, time, leave, rank->region);
}

void job_call(struct job_rank *rank, const char *name, uint64_t begin, uint64_t end)
{
	job_enter(rank, name, begin);
	job_leave(rank, end);
}

void job_send(struct job_rank *rank, const char *name, uint64_t begin, uint64_t end, struct job_message message)
{
	job_enter(rank, name, begin);
	WRITE_EVENT(rank->thread, begin, mpi_send, message.peer, message.tag, message.bytes, rank->world);
	job_leave(rank, end);
}

void job_receive(struct job_rank *rank, uint64_t begin, uint64_t end, struct job_message message)
{
	job_enter(rank, "MPI_Recv", begin);
	WRITE_EVENT(rank->thread, begin, mpi_recv_begin, message.peer, message.tag, rank->world);
	if (end)
		WRITE_EVENT(rank->thread, end, mpi_recv, message.peer, message.tag, message.bytes, rank->world);
	job_leave(rank, end);
}

void job_collective(struct job_rank *rank, const char *name, uint64_t begin, uint64_t end, int root)
{
	uint64_t operation = 0;

	while (g_ascii_strcasecmp(tracerun_mpi_operation_name(operation), name + strlen("MPI_")) != 0)
		operation++;
	job_enter(rank, name, begin);
	WRITE_EVENT(rank->thread, begin, mpi_collective_begin, operation, rank->world, root);
	if (end)
		WRITE_EVENT(rank->thread, end, mpi_collective_end, operation, rank->world, root, 8, 8);
	job_leave(rank, end);
}

uint64_t job_post_send(struct job_rank *rank, uint64_t time, struct job_message message)
{
	job_enter(rank, "MPI_Isend", time);
	WRITE_EVENT(rank->thread, time, mpi_send_request, message.peer, message.tag, message.bytes, rank->world,
		    ++rank->request);
	job_leave(rank, time + 1);
	return rank->request;
}

uint64_t job_post_receive(struct job_rank *rank, uint64_t time, struct job_message message)
{
	job_enter(rank, "MPI_Irecv", time);
	WRITE_EVENT(rank->thread, time, mpi_recv_request, message.peer, message.tag, rank->world, ++rank->request);
	job_leave(rank, time + 1);
	return rank->request;
}

void job_receive_complete(struct job_rank *rank, uint64_t time, uint64_t request, struct job_message message)
{
	WRITE_EVENT(rank->thread, time, mpi_recv_complete, message.peer, message.tag, message.bytes, rank->world,
		    request);
}
