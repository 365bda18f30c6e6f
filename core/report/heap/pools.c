/* Custom allocators' pools. Each is an address space of its own, in each process. */
#include "core/replay/sharding.h"
#include "core/report/heap/heap.h"

/* A pool's row and its sites' rows both start with these. */
enum { PEAK, ALLOCATIONS, ALLOCATED, LEAKED, HELD, LIVE, STATS_WIDTH };
#define POOL_STATS                                                                                                     \
	[PEAK] = {"peak_bytes", UNIT_BYTES, "highest"}, [ALLOCATIONS] = {"allocations", UNIT_COUNT, "allocations"},    \
	[ALLOCATED] = {"allocated_bytes", UNIT_BYTES, "allocated"},                                                    \
	[LEAKED] = {"leaked_bytes", UNIT_BYTES, "leaked", COLUMN_OPTIONAL},                                            \
	[HELD] = {"held_bytes", UNIT_BYTES, "held", COLUMN_OPTIONAL}, [LIVE] = {"live_bytes", UNIT_BYTES}

enum { STACK = STATS_WIDTH };
static const struct layout sites = {
	.columns = COLUMNS(POOL_STATS, [STACK] = {"stack", UNIT_STACK, "in", COLUMN_KEY}),
};

enum { NAME = STATS_WIDTH, SITES };
static const struct layout pools = {
	.key = "pools",
	.title = "Custom allocators' pools, which are no part of the heap's figures",
	.columns = COLUMNS(POOL_STATS, [NAME] = {"name", UNIT_TEXT, "pool", COLUMN_KEY},
			   [SITES] = {"sites", UNIT_TABLE, "Allocated", 0, &sites}),
};

struct state {
	struct report *report;
	struct table *table;
	struct heap_blocks *blocks; /* by process; without slots until it has one. Their sites are stacks. */
};

/* A pool's addresses can be offsets from 0, which in the table means none. */
static uint64_t key_of(uint64_t address)
{
	return address + 1;
}

/* To its pool's row and its site's. */
static void block_add(struct state *state, const struct heap_block *block, unsigned column, uint64_t amount)
{
	struct row *pool = table_row(state->table, block->pool);
	struct row *rows[] = {pool, table_row(row_table(pool, SITES), block->site)};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		row_add(rows[i], column, amount);
		row_set(rows[i], PEAK, MAX(row_get(rows[i], PEAK), row_get(rows[i], LIVE)));
	}
}

/* Pool 0 stands for any. */
static bool block_forget(struct state *state, const struct tracerun_event *event, uint64_t address, uint64_t pool)
{
	struct heap_blocks *blocks = &state->blocks[event->thread->process->index];

	if (!blocks->slots)
		heap_blocks_init(blocks);
	HEAP_BLOCKS_AT (block, blocks, key_of(address)) {
		if (pool && block->pool != pool)
			continue;
		block_add(state, block, LIVE, -block->size);
		heap_blocks_remove(blocks, block);
		return true;
	}
	return false;
}

/* GTS's callers can describe a free in other words than the allocation. */
static void on_free(struct state *state, const struct tracerun_event *event)
{
	if (!block_forget(state, event, event->as.free.address, event->as.free.pool))
		block_forget(state, event, event->as.free.address, 0);
}

/* An arena that is reset gives its addresses out again, with no free between. */
static void on_alloc(struct state *state, const struct tracerun_event *event)
{
	const struct tracerun_ev_alloc *alloc = &event->as.alloc;
	struct heap_block block = {key_of(alloc->address), alloc->size, alloc->stack, .pool = alloc->pool};

	block_forget(state, event, alloc->address, alloc->pool);
	if (!block.address || !report_covers(state->report, event->thread) || event->time_ns < state->report->from_ns)
		return;
	block_add(state, &block, ALLOCATIONS, 1);
	block_add(state, &block, ALLOCATED, block.size);
	block_add(state, &block, LIVE, block.size);
	heap_blocks_copy(&state->blocks[event->thread->process->index], block);
}

static void on_event(struct tracerun_replay *replay, const struct tracerun_event *event, void *state)
{
	(void)replay;
	(event->type == TRACERUN_EVENT_alloc ? on_alloc : on_free)(state, event);
}

static void on_pool_event(struct tracerun_replay *replay, const void *event, void *state)
{
	(replay_centre(replay) == replay ? on_event : replay_relay)(replay, event, state);
}

/* Frees are missed in a pause, so the blocks from before it may have been freed. */
static void on_gap(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_gap_edge *edge = payload;
	struct state *state = data;
	struct heap_blocks *blocks = &state->blocks[edge->process->index];

	(void)replay;
	if (!edge->gap->annotations || !blocks->slots)
		return;
	HEAP_BLOCKS_EACH (block, blocks) {
		block_add(state, block, LIVE, -block->size);
	}
	heap_blocks_clear(blocks);
}

static void *begin(struct report *report, struct tracerun_replay *replay)
{
	struct state *state = g_new(struct state, 1);

	*state = (struct state){report, report_table(report, pools.key),
				g_new0(struct heap_blocks, tracerun_header(report->trace)->processes)};
	tracerun_on_raised(replay, &pool_events, on_pool_event, state);
	tracerun_on_raised(replay_centre(replay), &tracerun_gap_begins, on_gap, state);
	if (replay_centre(replay) != replay) {
		tracerun_on(replay_centre(replay), TRACERUN_EVENT_alloc, on_event, state);
		tracerun_on(replay_centre(replay), TRACERUN_EVENT_free, on_event, state);
	}
	return state;
}

static void finish(struct report *report, void *data)
{
	const struct tracerun_process *process;
	struct state *state = data;

	for (uint32_t i = 0; (process = tracerun_process(report->trace, i)); i++) {
		bool has_exited = process->ending == TRACERUN_ENDING_EXIT && process->end_ns <= report->to_ns;

		if (!state->blocks[i].slots)
			continue;
		HEAP_BLOCKS_EACH (block, &state->blocks[i]) {
			block_add(state, block, has_exited ? LEAKED : HELD, block->size);
		}
	}
	for (guint i = 0; i < table_length(state->table); i++) {
		struct row *pool = table_at(state->table, i);
		const struct table *own_sites = pool->cells[SITES].table;

		row_set_text(pool, NAME, tracerun_string(report->trace, pool->key) ?: "");
		for (guint j = 0; j < table_length(own_sites); j++)
			row_set(table_at(own_sites, j), STACK, table_at(own_sites, j)->key);
	}
}

static void release(void *data)
{
	struct state *state = data;

	for (uint32_t i = 0; i < tracerun_header(state->report->trace)->processes; i++)
		heap_blocks_clear(&state->blocks[i]);
	g_free(state->blocks);
	g_free(state);
}

ANALYSIS(pools, .section = SECTION_HEAP, .layouts = LAYOUTS(&pools), .begin = begin, .finish = finish,
	 .release = release);
