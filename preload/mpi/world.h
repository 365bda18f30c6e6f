/* The job that this process is a rank of, and groups of its ranks. */
#pragma once

#include "preload/mpi/library.h"

/* Equal groups are one object, which is never freed. */
struct group {
	uint64_t hash;
	uint32_t id;
	int size;
	int members[]; /* world ranks, or TRACERUN_MPI_OUTSIDE */
};

struct world {
	int rank;
	uint64_t key; /* the same in all ranks, and if possible not in those of another job */
	const struct group *group;
	bool is_initialised; /* by MPI_Init; if not, there is no MPI_COMM_WORLD */
};

extern HIDDEN struct world world;

/* Learns the rank, if the library has been initialised. */
void world_notice(void);
/* The handle of a group of all ranks, which the caller frees; or 0. */
word world_group_open(void);

/* These return null on failure. */
const struct group *group_of_all(int size);
const struct group *group_of_handle(word handle);

ALWAYS_INLINE int64_t group_member(const struct group *group, int rank)
{
	if (likely((unsigned)rank < (unsigned)group->size))
		return group->members[rank];
	return rank == mpi.abi.any_source ? TRACERUN_MPI_ANY : TRACERUN_MPI_OUTSIDE;
}
