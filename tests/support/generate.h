/*
 * Builds synthetic traces in a temporary directory. Times are nanoseconds, and are read back as they were written.
 * Ids belong to one part, and the reader gives them others: know a thread by its tid and a stack by its text.
 *
 *	g_autoptr(generator_t) generator = generator_new();
 *	struct stream_writer *thread = generate_thread(generator, GENERATE_PROCESS(generator, .pid = 7), 7);
 *	WRITE_EVENT(thread, 100, alloc, .address = 0x1000, .size = 8, .stack = generate_stack(generator, "main>make"));
 *	struct tracerun_trace *trace = generator_open(generator);
 */
#pragma once

#include "format/writer.h"

#include <tracerun/read.h>

typedef struct generator generator_t;

struct generator *generator_new(void);
/* Closes the trace and removes its directory. */
void generator_free(struct generator *generator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(generator_t, generator_free)

/* Ends the current part, with its writers and ids, and begins one on that host. The first is on "host". */
void generate_part(struct generator *generator, const char *host);
/* These two end the last part. A trace that cannot be written or opened aborts the test. */
const char *generator_finish(struct generator *generator);
struct tracerun_trace *generator_open(struct generator *generator);

struct generated_process {
	uint32_t pid;
	uint32_t rank, ranks; /* no MPI if `ranks` is 0 */
	uint32_t forked_from;
	uint64_t fork_ns;
	bool exited; /* else it was killed */
};
uint32_t generate_process(struct generator *generator, const struct generated_process *process);
#define GENERATE_PROCESS(generator, ...) generate_process(generator, &(struct generated_process){__VA_ARGS__})

/* For WRITE_EVENT, in time order. The generator closes it. */
struct stream_writer *generate_thread(struct generator *generator, uint32_t process, uint32_t tid);
/* What a THREAD field holds for it. */
uint32_t generated_thread_id(const struct stream_writer *thread);
/* Writes the `lost` event with which a thread resumes, and counts the loss. */
void generate_loss(struct generator *generator, struct stream_writer *thread, uint64_t time, uint64_t count);

/* Functions, outermost first, as in "main>work>lock". Each is at line 1 of a file NAME.c. */
uint32_t generate_stack(struct generator *generator, const char *path);
/* The other way round, for an id that the reader gave. */
char *generated_stack_text(const struct tracerun_trace *trace, uint64_t stack);
uint32_t generate_string(struct generator *generator, const char *text);
uint32_t generate_region(struct generator *generator, const char *name, enum tracerun_paradigm paradigm,
			 enum tracerun_role role);
/* Puts a static variable at `address`, which is `displacement` bytes into the symbol. */
void generate_variable(struct generator *generator, uint32_t process, uint64_t address, const char *symbol,
		       uint64_t displacement);
/* Of world ranks 0 to size - 1. Parts mean the same communicator by the same `key`. */
uint32_t generate_communicator(struct generator *generator, uint64_t key, uint32_t size);

/* For any other definition: WRITE_DEFINITION(generator_definitions(generator), ...) with a new id. */
struct stream_writer *generator_definitions(struct generator *generator);
uint32_t generate_id(struct generator *generator);
