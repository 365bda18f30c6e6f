/* Keeps the orders in which locks were taken. */
#include "core/report/hangs/order_graph_private.h"

#include "core/base/numbers.h"

static guint edge_hash(const void *edge)
{
	return ((uintptr_t)((const struct edge *)edge)->from * GOLDEN_64 + (uintptr_t)((const struct edge *)edge)->to) *
		       GOLDEN_64 >>
	       32;
}

static gboolean edge_equal(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->from == b->from && a->to == b->to;
}

struct order_graph *order_graph_new(uint32_t threads, order_listener *listener, void *data)
{
	struct order_graph *graph = g_new(struct order_graph, 1);

	*graph = (struct order_graph){g_hash_table_new(edge_hash, edge_equal),
				      g_ptr_array_new(),
				      g_new0(struct thread_times, threads + 1),
				      listener,
				      data,
				      CREDIT_AT_FIRST,
				      .is_whole = true};
	return graph;
}

bool order_graph_is_whole(const struct order_graph *graph)
{
	return graph->is_whole;
}

void order_graph_doubt(struct order_graph *graph, const struct tracerun_thread *thread, uint64_t now_ns)
{
	graph->threads[thread->id].doubted_ns = now_ns;
}

void order_graph_end_thread(struct order_graph *graph, const struct tracerun_thread *thread, uint64_t now_ns)
{
	graph->threads[thread->id].ended_ns = now_ns;
}

static struct node *node_get(struct order_graph *graph, const struct tracerun_object *lock)
{
	if (lock->slot >= graph->nodes->len)
		g_ptr_array_set_size(graph->nodes, (gint)lock->slot + 1);
	if (!graph->nodes->pdata[lock->slot]) {
		struct node *node = graph->nodes->pdata[lock->slot] = g_new0(struct node, 1);

		node->lock = lock;
	}
	return graph->nodes->pdata[lock->slot];
}

struct edge *order_edge_find(const struct order_graph *graph, struct node *from, struct node *to)
{
	struct edge ends;

	ends.from = from;
	ends.to = to;
	return g_hash_table_lookup(graph->edges, &ends);
}

static struct edge *edge_get(struct order_graph *graph, struct node *from, struct node *to)
{
	struct edge *edge = order_edge_find(graph, from, to);

	if (edge)
		return edge;
	edge = g_new(struct edge, 1);
	*edge = (struct edge){.from = from, .to = to, .out_link.data = edge, .in_link.data = edge};
	g_hash_table_add(graph->edges, edge);
	g_queue_push_tail_link(&from->out, &edge->out_link);
	g_queue_push_tail_link(&to->in, &edge->in_link);
	graph->credit += CREDIT_PER_EDGE;
	graph->is_peeled = false;
	return edge;
}

void order_edge_free(struct order_graph *graph, struct edge *edge)
{
	g_hash_table_remove(graph->edges, edge);
	g_queue_unlink(&edge->from->out, &edge->out_link);
	g_queue_unlink(&edge->to->in, &edge->in_link);
	for (unsigned i = 0; i < edge->count; i++)
		g_free(edge->orderings[i]);
	g_free(edge);
}

/* Whether `a` can be in every cycle that `b` can, threads aside. */
static bool is_as_risky(const struct ordering *a, const struct ordering *b)
{
	for (uint32_t i = 0; i < a->gate_count; i++) {
		const struct gate *gate = gate_find(b, a->gates[i].id);

		if (!gate || gate->shared > a->gates[i].shared)
			return false;
	}
	return a->held_shared <= b->held_shared && a->taken_shared <= b->taken_shared;
}

static void edge_note(const struct order_graph *graph, struct edge *edge, const struct ordering *new)
{
	unsigned at = edge->count, others = 0;

	for (unsigned i = 0; i < edge->count; i++) {
		struct ordering *old = edge->orderings[i];
		bool is_stale = is_doubted(graph, old), covers = !is_stale && is_as_risky(old, new);

		if (covers && old->thread == new->thread) {
			old->last_ns = new->time_ns;
			return;
		}
		others += covers;
		if (is_stale ||
		    (!covers && is_as_risky(new, old) && (old->thread == new->thread || edge->count == ORDERINGS_MAX)))
			at = i;
	}
	if (others >= THREADS_ENOUGH || at == ORDERINGS_MAX)
		return;
	if (at < edge->count)
		g_free(edge->orderings[at]);
	else
		edge->count++;
	edge->orderings[at] = g_memdup(new, sizeof(*new) + new->gate_count * sizeof(*new->gates));
}

void order_graph_add(struct order_graph *graph, const struct tracerun_hold *hold)
{
	union {
		struct ordering new;
		char room[sizeof(struct ordering) + ORDER_DEPTH_MAX * sizeof(struct gate)];
	} buffer;
	struct ordering *new = &buffer.new;

	*new = (struct ordering){hold->thread, hold->begin_ns, hold->begin_ns, 0, hold->stack, false, hold->shared, 0};
	for (const struct tracerun_hold *outer = hold->outer; outer; outer = outer->outer) {
		if (new->gate_count == ORDER_DEPTH_MAX) {
			graph->is_whole &= outer->lock->lock_kind == TRACERUN_LOCK_ITT;
			return;
		}
		new->gates[new->gate_count++] = (struct gate){outer->lock->id, outer->shared};
	}
	for (const struct tracerun_hold *outer = hold->outer; outer; outer = outer->outer) {
		if (outer->lock->lock_kind == TRACERUN_LOCK_ITT || outer->lock->address == hold->lock->address)
			continue;
		new->held_stack = outer->stack;
		new->held_shared = outer->shared;
		edge_note(graph, edge_get(graph, node_get(graph, outer->lock), node_get(graph, hold->lock)), new);
	}
}

void order_graph_reenter(struct order_graph *graph, const struct tracerun_hold *hold, uint32_t stack, uint64_t now_ns)
{
	struct node *node = node_get(graph, hold->lock);

	edge_note(graph, edge_get(graph, node, node),
		  &(struct ordering){hold->thread, now_ns, now_ns, hold->stack, stack, true, true, 0});
}

void order_graph_add_writer(struct order_graph *graph, const struct tracerun_hold *hold)
{
	const struct tracerun_thread **writers = node_get(graph, hold->lock)->writers;
	unsigned at = 0;

	while (at < WRITERS_KEPT - 1 && writers[at] && writers[at] != hold->thread)
		at++;
	writers[at] = hold->thread;
}

static void edges_free(struct order_graph *graph, GList *link)
{
	for (GList *next; link; link = next) {
		next = link->next;
		order_edge_free(graph, link->data);
	}
}

static void node_free(struct order_graph *graph, struct node *node)
{
	edges_free(graph, node->out.head);
	edges_free(graph, node->in.head);
	g_free(node);
}

void order_graph_retire(struct order_graph *graph, const struct tracerun_object *lock)
{
	struct node *node = lock->slot < graph->nodes->len ? graph->nodes->pdata[lock->slot] : NULL;

	if (!node)
		return;
	order_cycles_find(graph, node);
	graph->nodes->pdata[lock->slot] = NULL;
	node_free(graph, node);
}

void order_graph_free(struct order_graph *graph)
{
	for (guint i = 0; i < graph->nodes->len; i++)
		if (graph->nodes->pdata[i])
			node_free(graph, graph->nodes->pdata[i]);
	g_ptr_array_unref(graph->nodes);
	g_hash_table_unref(graph->edges);
	g_free(graph->threads);
	g_free(graph);
}
