/* Writes an MPI rank's calls into a generated trace, each from its enter time to its leave time. */
#pragma once

#include "tests/support/generate.h"

struct job_rank {
	struct generator *generator;
	struct stream_writer *thread;
	uint32_t process, world;
	uint32_t stack;	  /* of the calls that follow */
	uint32_t region;  /* of the call that it is in */
	uint64_t request; /* the last */
	struct {
		const char *name;
		uint32_t id;
	} regions[24];
};

struct job_message {
	int peer, tag;
	uint64_t bytes;
};

/* Its pid and tid are 100 + rank, and its calls have the stack "main". */
struct job_rank job_rank(struct generator *generator, uint32_t rank, uint32_t ranks, bool is_killed);
/* For one more thread of the rank. */
struct job_rank job_thread(const struct job_rank *rank, uint32_t tid);

/* `name` is a literal, whose role these know. */
uint32_t job_region(struct job_rank *rank, const char *name);
void job_enter(struct job_rank *rank, const char *name, uint64_t time);
void job_leave(struct job_rank *rank, uint64_t time);
void job_call(struct job_rank *rank, const char *name, uint64_t begin, uint64_t end);

/* With an `end` of 0, these never return. */
void job_send(struct job_rank *rank, const char *name, uint64_t begin, uint64_t end, struct job_message message);
void job_receive(struct job_rank *rank, uint64_t begin, uint64_t end, struct job_message message);
void job_collective(struct job_rank *rank, const char *name, uint64_t begin, uint64_t end, int root);

/* These take 1 ns, and return the request. */
uint64_t job_post_send(struct job_rank *rank, uint64_t time, struct job_message message);
uint64_t job_post_receive(struct job_rank *rank, uint64_t time, struct job_message message);
/* Inside a call. */
void job_receive_complete(struct job_rank *rank, uint64_t time, uint64_t request, struct job_message message);
