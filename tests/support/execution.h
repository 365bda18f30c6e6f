/* Simulates threads that take locks at random, writes their trace, and keeps the true figures tick by tick. */
#pragma once

#include "tests/support/generate.h"

enum { EXECUTION_THREADS = 5, EXECUTION_LOCKS = 5, EXECUTION_SITES = 3, FIRST_TID = 101 };

struct execution_plan {
	guint32 seed;
	unsigned steps;
	bool is_ordered; /* every thread takes its locks in one order */
	bool is_drained; /* no wait is left open */
	bool has_pauses, has_losses;
};

struct true_lock {
	uint64_t acquisitions, shared_acquisitions, contended, failed, wait_ns, hold_ns, handoff_ns;
	uint64_t caused_ns[EXECUTION_SITES], waited_ns[EXECUTION_SITES];
	GArray *exclusive_waits; /* of uint64_t */
};

/* A blocking acquisition, with a bit for each lock that its thread held. */
struct nesting {
	unsigned thread, lock, held, held_shared;
	bool shared;
};

/* Lock n is the variable "lockN", and an rwlock if n is odd. Site n is the stack "main>siteN". */
struct execution {
	struct generator *generator;
	struct true_lock locks[EXECUTION_LOCKS];
	GArray *nestings;
	unsigned needs[EXECUTION_THREADS]; /* at the end: a bit for each thread that it waits for */
};

struct execution *execution_run(const struct execution_plan *plan);
void execution_free(struct execution *execution);
typedef struct execution execution_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(execution_t, execution_free)
