/* Between order_graph.c and order_cycles.c. */
#pragma once

#include "core/report/hangs/order_graph.h"

enum {
	ORDERINGS_MAX = 8, /* for one pair of locks */
	THREADS_ENOUGH = 4,
	WRITERS_KEPT = 4,
	/* Cycles of two are always found. The search for longer ones has a budget of steps, which new edges add to. */
	CREDIT_AT_FIRST = 1 << 22,
	CREDIT_PER_EDGE = 16,
	CREDIT_PER_CYCLE = 64,
	CREDIT_PER_SEARCH = 1 << 16,
};

struct node {
	const struct tracerun_object *lock;
	GQueue out, in;
	uint64_t mark; /* the search in which it was found to lead back to the start */
	bool is_on_path;
	bool is_peeled; /* it is on no cycle, if the graph has gained no edge since it was peeled */
	guint ins_left, outs_left;
	const struct tracerun_thread *writers[WRITERS_KEPT]; /* if the lock prefers them */
};

struct edge {
	struct node *from, *to;
	GList out_link, in_link;
	unsigned count;
	struct ordering *orderings[ORDERINGS_MAX];
};

struct order_graph {
	GHashTable *edges; /* a set, by their two ends */
	GPtrArray *nodes;  /* by slot */
	struct thread_times {
		uint64_t doubted_ns, ended_ns;
	} * threads; /* by id */
	order_listener *listener;
	void *data;
	int64_t credit, search_credit;
	uint64_t searches;
	int64_t spent; /* since it was last peeled */
	bool is_peeled;
	bool is_whole;
	struct order_cycle cycle;
};

struct edge *order_edge_find(const struct order_graph *graph, struct node *from, struct node *to);
void order_edge_free(struct order_graph *graph, struct edge *edge);
/* Tells the listener of the cycles through that node. */
void order_cycles_find(struct order_graph *graph, struct node *start);

static inline bool is_doubted(const struct order_graph *graph, const struct ordering *ordering)
{
	return ordering->time_ns < graph->threads[ordering->thread->id].doubted_ns;
}

static inline const struct gate *gate_find(const struct ordering *ordering, uint64_t id)
{
	for (uint32_t i = 0; i < ordering->gate_count; i++)
		if (ordering->gates[i].id == id)
			return &ordering->gates[i];
	return NULL;
}
