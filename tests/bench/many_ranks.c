/*
 * many_ranks RANKS STEPS: writes the trace of a ring of ranks into $TMPDIR, and prints its path and its planted delays
 * as JSON. In each step a rank computes, swaps halos with both neighbours, sums up, and joins an MPI_Allreduce.
 */
#include "tests/support/job.h"

#include <inttypes.h>
#include <stdio.h>

enum { INIT_NS = 1000000, COMPUTE_NS = 1000000, SUM_NS = 100000, NOISE_NS = 2000, LATENCY_NS = 1500, POSTS_NS = 400 };
enum { PERIOD = 10, REFINE_NS = 5000000, CHECKPOINT_NS = 3000000 };

static uint32_t ranks;

static uint32_t refiner(void)
{
	return ranks / 3;
}

static uint32_t checkpointer(void)
{
	return 2 * ranks / 3;
}

static uint64_t noise(uint32_t rank, uint32_t step)
{
	uint64_t mixed = ((uint64_t)rank << 32 | step) * 0x9e3779b97f4a7c15;

	return ((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32) % NOISE_NS;
}

/* Times count from the step's start. */
static uint64_t computed(uint32_t rank, uint32_t step)
{
	return COMPUTE_NS + noise(rank, 2 * step) + (rank == refiner() && step % PERIOD == 0 ? REFINE_NS : 0);
}

static uint64_t swapped(uint32_t rank, uint32_t step)
{
	uint64_t neighbours = MAX(computed((rank + 1) % ranks, step), computed((rank + ranks - 1) % ranks, step));

	return MAX(computed(rank, step), neighbours) + POSTS_NS + LATENCY_NS;
}

static uint64_t summed(uint32_t rank, uint32_t step)
{
	return swapped(rank, step) + SUM_NS + noise(rank, 2 * step + 1) +
	       (rank == checkpointer() && step % PERIOD == PERIOD / 2 ? CHECKPOINT_NS : 0);
}

static void rank_write(struct generator *generator, uint32_t number, const uint64_t *starts, uint32_t steps)
{
	struct job_rank rank = job_rank(generator, number, ranks, false);
	uint32_t main = rank.stack, halo = generate_stack(generator, "main>swap_halos"),
		 sum = generate_stack(generator, "main>sum_up");
	struct job_message sides[] = {{(int)((number + 1) % ranks), 0, 8192},
				      {(int)((number + ranks - 1) % ranks), 0, 8192}};

	job_call(&rank, "MPI_Init", 0, INIT_NS);
	for (uint32_t step = 0; step < steps; step++) {
		uint64_t time = starts[step] + computed(number, step), end = starts[step] + swapped(number, step),
			 first = rank.request + 1;

		rank.stack = halo;
		for (unsigned i = 0; i < 4; i++, time += POSTS_NS / 4)
			(i < 2 ? job_post_receive : job_post_send)(&rank, time, sides[i % 2]);
		job_enter(&rank, "MPI_Waitall", time);
		WRITE_EVENT(rank.thread, time, mpi_request_wait, first, 4, false);
		for (unsigned i = 0; i < 2; i++) {
			job_receive_complete(&rank, end, first + i, sides[i]);
			WRITE_EVENT(rank.thread, end, mpi_send_complete, first + 2 + i);
		}
		job_leave(&rank, end);
		rank.stack = sum;
		job_collective(&rank, "MPI_Allreduce", starts[step] + summed(number, step), starts[step + 1],
			       TRACERUN_MPI_NONE);
	}
	rank.stack = main;
	job_call(&rank, "MPI_Finalize", starts[steps] + LATENCY_NS, starts[steps] + INIT_NS);
}

int main(int argc, char **argv)
{
	uint32_t steps = argc == 3 ? g_ascii_strtoull(argv[2], NULL, 10) : 0;

	ranks = argc == 3 ? g_ascii_strtoull(argv[1], NULL, 10) : 0;
	if (ranks < 8 || steps < PERIOD) {
		fprintf(stderr, "usage: many_ranks RANKS STEPS, with at least 8 and %d\n", PERIOD);
		return 2;
	}

	g_autofree uint64_t *starts = g_new0(uint64_t, steps + 1);
	struct generator *generator = generator_new();
	uint64_t refines = (steps + PERIOD - 1) / PERIOD, checkpoints = (steps + PERIOD / 2 - 1) / PERIOD;

	starts[0] = INIT_NS;
	for (uint32_t step = 0; step < steps; step++)
		for (uint32_t rank = 0; rank < ranks; rank++)
			starts[step + 1] = MAX(starts[step + 1], starts[step] + summed(rank, step) + LATENCY_NS);
	for (uint32_t rank = 0; rank < ranks; rank++) {
		if (rank)
			generate_part(generator, "host");
		rank_write(generator, rank, starts, steps);
	}
	printf("{\"path\": \"%s\", \"messages\": %" PRIu64 ", \"length_ns\": %" PRIu64 ", \"delays\": [\n"
	       "{\"rank\": %u, \"before\": \"swap_halos\", \"ns\": %" PRIu64 "},\n"
	       "{\"rank\": %u, \"before\": \"sum_up\", \"ns\": %" PRIu64 "}]}\n",
	       generator_finish(generator), (uint64_t)ranks * steps * 2, starts[steps] + LATENCY_NS, refiner(),
	       refines * REFINE_NS, checkpointer(), checkpoints * CHECKPOINT_NS);
	return 0;
}
