/* The process's MPI library: finding it, forwarding to it, and asking it things. */
#pragma once

#include "preload/mpi/abi.h"
#include "preload/mpi/function.h"

/* All are local: an untraced rank would never answer a message of ours. A `word *` receives a handle. */
#define QUERIES(Q)                                                                                                     \
	Q(Initialized, int *)                                                                                          \
	Q(Finalized, int *)                                                                                            \
	Q(Query_thread, int *)                                                                                         \
	Q(Error_class, int, int *)                                                                                     \
	Q(Type_size_x, word, int64_t *)                                                                                \
	Q(Get_elements_x, const void *, word, int64_t *)                                                               \
	Q(Request_get_status, word, int *, void *)                                                                     \
	Q(Test_cancelled, const void *, int *)                                                                         \
	Q(Comm_rank, word, int *)                                                                                      \
	Q(Comm_get_parent, word *)                                                                                     \
	Q(Comm_test_inter, word, int *)                                                                                \
	Q(Comm_group, word, word *)                                                                                    \
	Q(Comm_remote_group, word, word *)                                                                             \
	Q(Group_from_session_pset, word, const char *, word *)                                                         \
	Q(Group_size, word, int *)                                                                                     \
	Q(Group_rank, word, int *)                                                                                     \
	Q(Group_translate_ranks, word, int, const int *, word, int *)                                                  \
	Q(Group_free, word *)                                                                                          \
	Q(Topo_test, word, int *)                                                                                      \
	Q(Cartdim_get, word, int *)                                                                                    \
	Q(Cart_get, word, int, int *, int *, int *)                                                                    \
	Q(Graph_neighbors_count, word, int, int *)                                                                     \
	Q(Dist_graph_neighbors_count, word, int *, int *, int *)

struct library {
	struct abi abi;
	bool is_threaded; /* several threads may be in MPI at once */
#define QUERY(name, ...) int (*name)(__VA_ARGS__);
	QUERIES(QUERY)
#undef QUERY
	/* What each entry stands in for, if that is the same for every caller and is to be traced. */
	void *_Atomic next[ENTRIES];
};

extern HIDDEN struct library mpi;

struct destination {
	void *function; /* null if no library has it */
	bool is_traced;
};

/* Where the call would have gone without us. The first one that reaches a known MPI fills in `mpi`. */
struct destination destination_find(enum entry entry, const void *caller);

/* Of a handle in an array, or behind a pointer. */
ALWAYS_INLINE word handle_at(const void *handles, size_t index)
{
	return mpi.abi.handle_size == 4 ? ((const uint32_t *)handles)[index] : ((const word *)handles)[index];
}
