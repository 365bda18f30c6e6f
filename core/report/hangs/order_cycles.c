/*
 * GoodLock. A cycle can deadlock if each of its steps has a thread of its own, no two steps hold one gate, and at each
 * lock the holder keeps the taker out: as a writer, or as a reader with a writer queued between them. Cycles are looked
 * for when a lock's life ends, which all do at the end of the run.
 */
#include "core/report/hangs/order_graph_private.h"

static bool can_overlap(const struct ordering *a, const struct ordering *b)
{
	for (uint32_t i = 0; i < a->gate_count; i++) {
		const struct gate *gate = gate_find(b, a->gates[i].id);

		if (gate && !(gate->shared && a->gates[i].shared))
			return false;
	}
	return a->thread != b->thread;
}

static bool is_busy(const struct order_cycle *cycle, unsigned done, const struct tracerun_thread *thread)
{
	for (unsigned i = 0; i < cycle->length; i++)
		if (cycle->steps[i]->thread == thread || (i < done && cycle->writers[i] == thread))
			return true;
	return false;
}

/* Finds a writer for each lock, from `done` on, at which both steps only read. */
static bool writers_choose(struct order_graph *graph, struct edge *const *edges, unsigned done)
{
	struct order_cycle *cycle = &graph->cycle;

	if (done == cycle->length)
		return true;
	cycle->writers[done] = NULL;
	if (!cycle->steps[done]->held_shared || !cycle->steps[(done ?: cycle->length) - 1]->taken_shared)
		return writers_choose(graph, edges, done + 1);
	for (unsigned i = 0; i < WRITERS_KEPT && (cycle->length <= 2 || graph->search_credit-- > 0); i++) {
		const struct tracerun_thread *writer = cycle->writers[done] = edges[done]->from->writers[i];

		if (writer && !is_busy(cycle, done, writer) && writers_choose(graph, edges, done + 1))
			return true;
	}
	return false;
}

/*
 * A lock in a stack frame begins and ends without a call, and so does one in memory that the trace does not follow.
 * Its address is only taken to mean one lock to threads that were alive together.
 */
static bool may_be_reborn(const struct tracerun_object *lock)
{
	return lock->origin == TRACERUN_ORIGIN_USE && !lock->variable;
}

static bool is_in_life_of(const struct order_graph *graph, const struct ordering *ordering,
			  const struct tracerun_thread *thread)
{
	return ordering->last_ns >= thread->begin_ns &&
	       ordering->time_ns < (graph->threads[thread->id].ended_ns ?: UINT64_MAX);
}

/* Whether the step that holds the node's lock can keep out the one that takes it. */
static bool can_block(const struct order_graph *graph, const struct node *node, const struct ordering *holder,
		      const struct ordering *taker)
{
	if (may_be_reborn(node->lock) &&
	    !(is_in_life_of(graph, holder, taker->thread) && is_in_life_of(graph, taker, holder->thread)))
		return false;
	return !(holder->held_shared && taker->taken_shared) || node->writers[0];
}

/* Chooses an ordering for each of the edges from `done` on. */
static bool steps_choose(struct order_graph *graph, struct edge *const *edges, unsigned length, unsigned done)
{
	struct order_cycle *cycle = &graph->cycle;

	if (done == length)
		return can_block(graph, edges[0]->from, cycle->steps[0], cycle->steps[done - 1]) &&
		       writers_choose(graph, edges, 0);
	for (unsigned i = 0; i < edges[done]->count && (length <= 2 || graph->search_credit-- > 0); i++) {
		const struct ordering *step = cycle->steps[done] = edges[done]->orderings[i];
		bool fits = !is_doubted(graph, step) &&
			    (!done || can_block(graph, edges[done]->from, step, cycle->steps[done - 1]));

		for (unsigned j = 0; j < done && fits; j++)
			fits = can_overlap(step, cycle->steps[j]);
		if (fits && steps_choose(graph, edges, length, done + 1))
			return true;
	}
	return false;
}

static bool cycle_try(struct order_graph *graph, struct edge *const *edges, unsigned length)
{
	graph->cycle.length = length;
	if (!steps_choose(graph, edges, length, 0))
		return false;
	for (unsigned i = 0; i < length; i++)
		graph->cycle.locks[i] = edges[i]->from->lock;
	graph->search_credit -= CREDIT_PER_CYCLE;
	graph->listener(&graph->cycle, graph->data);
	return true;
}

static void peel_if_end(struct node *node, GPtrArray *peeled)
{
	if (!node->is_peeled && (!node->ins_left || !node->outs_left)) {
		node->is_peeled = true;
		g_ptr_array_add(peeled, node);
	}
}

/* Takes off sources and sinks until none is left. Of a program that keeps to one order, nothing remains. */
static void graph_peel(struct order_graph *graph)
{
	g_autoptr(GPtrArray) peeled = g_ptr_array_new();

	for (guint i = 0; i < graph->nodes->len; i++) {
		struct node *node = graph->nodes->pdata[i];

		if (!node)
			continue;
		node->is_peeled = false;
		node->ins_left = node->in.length;
		node->outs_left = node->out.length;
		peel_if_end(node, peeled);
	}
	for (guint i = 0; i < peeled->len; i++) {
		const struct node *node = peeled->pdata[i];

		for (GList *link = node->out.head; link; link = link->next) {
			((struct edge *)link->data)->to->ins_left--;
			peel_if_end(((struct edge *)link->data)->to, peeled);
		}
		for (GList *link = node->in.head; link; link = link->next) {
			((struct edge *)link->data)->from->outs_left--;
			peel_if_end(((struct edge *)link->data)->from, peeled);
		}
	}
	graph->is_peeled = true;
	graph->credit -= g_hash_table_size(graph->edges);
	graph->spent = 0;
}

static bool is_off_cycles(const struct order_graph *graph, const struct node *node)
{
	return !node->in.head || !node->out.head || (graph->is_peeled && node->is_peeled);
}

static void returners_mark(struct order_graph *graph, struct node *start)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	g_ptr_array_add(found, start);
	for (guint i = 0; i < found->len; i++) {
		for (GList *link = ((struct node *)found->pdata[i])->in.head; link; link = link->next) {
			struct node *from = ((struct edge *)link->data)->from;

			if (graph->search_credit-- <= 0)
				return;
			if (from->mark != graph->searches && !is_off_cycles(graph, from))
				g_ptr_array_add(found, from);
			from->mark = graph->searches;
		}
	}
}

static bool pair_can_overlap(const struct edge *a, const struct edge *b)
{
	for (unsigned i = 0; i < a->count; i++)
		for (unsigned j = 0; j < b->count; j++)
			if (can_overlap(a->orderings[i], b->orderings[j]))
				return true;
	return false;
}

static void paths_follow(struct order_graph *graph, struct node *node, struct edge **edges, unsigned length)
{
	node->is_on_path = true;
	for (GList *link = node->out.head; link && graph->search_credit-- > 0; link = link->next) {
		struct edge *edge = edges[length] = link->data;

		if (edge->to->mark != graph->searches || (length && !pair_can_overlap(edges[length - 1], edge)))
			continue;
		if (edge->to == edges[0]->from && length >= 2)
			cycle_try(graph, edges, length + 1);
		else if (!edge->to->is_on_path && length + 1 < ORDER_CYCLE_MAX)
			paths_follow(graph, edge->to, edges, length + 1);
	}
	node->is_on_path = false;
}

/* Returns whether the budget was enough. */
static bool returners_find(struct order_graph *graph, struct node *start)
{
	int64_t allowed = graph->search_credit = CLAMP(graph->credit, 0, CREDIT_PER_SEARCH);

	graph->searches++;
	returners_mark(graph, start);
	graph->credit -= allowed - graph->search_credit;
	graph->spent += allowed - graph->search_credit;
	return graph->search_credit > 0;
}

void order_cycles_find(struct order_graph *graph, struct node *start)
{
	struct edge *edges[ORDER_CYCLE_MAX];

	edges[0] = order_edge_find(graph, start, start);
	if (edges[0]) {
		cycle_try(graph, edges, 1);
		order_edge_free(graph, edges[0]);
	}
	/* Longer cycles through an inverted pair would only repeat it. */
	for (GList *link = start->out.head, *next; link; link = next) {
		next = link->next;
		edges[0] = link->data;
		edges[1] = order_edge_find(graph, edges[0]->to, start);
		if (edges[1] && cycle_try(graph, edges, 2)) {
			order_edge_free(graph, edges[0]);
			order_edge_free(graph, edges[1]);
		}
	}
	if (is_off_cycles(graph, start))
		return;
	/* Peeling costs a step for each edge, so it waits until searching has cost as much, or has failed. */
	if ((!returners_find(graph, start) || graph->spent > g_hash_table_size(graph->edges) + graph->nodes->len) &&
	    !graph->is_peeled && graph->credit > 0) {
		graph_peel(graph);
		if (start->is_peeled)
			return;
		returners_find(graph, start);
	}
	graph->credit -= graph->search_credit;
	if (start->mark == graph->searches)
		paths_follow(graph, start, edges, 0);
	graph->credit += graph->search_credit;
	graph->is_whole &= graph->search_credit > 0;
}
