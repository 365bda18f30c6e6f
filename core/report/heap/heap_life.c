/* What a fork, a gap and the end of a process do to the model's blocks. */
#include "core/base/containers.h"
#include "core/report/heap/heap_model.h"
#include "core/report/heap/suppressions.h"

enum { GHOSTS_UNSWEPT = 4096 };

void heap_model_fork(struct heap_model *model, struct heap_process *child)
{
	struct heap_process *parent = &model->processes[child->process->forked_from->index];

	/* A damaged trace can name any parent. One that has begun, for a child that has no line yet, makes no loop. */
	if (parent == child || !parent->blocks.slots || !child->blocks.slots || child->children)
		return;
	child->parent = parent;
	child->fork_generation = ++model->generation;
	child->doubt_generation = MAX(child->doubt_generation, parent->doubt_generation);
	child->live += parent->live;
	child->peak = MAX(child->peak, child->live);
	heap_blocks_init(&child->freed);
	parent->children = g_slist_prepend(parent->children, child);
}

/* The block that the child's parent has freed since the fork, or null. */
static const struct heap_block *ghost_find(const struct heap_process *child, uint64_t address)
{
	if (!child->parent->ghosts.slots)
		return NULL;
	HEAP_BLOCKS_AT (ghost, &child->parent->ghosts, address) {
		if (ghost->generation < child->fork_generation && ghost->freed_generation >= child->fork_generation)
			return ghost;
	}
	return NULL;
}

/* The block that the process has from an ancestor, or null. */
static const struct heap_block *inherited_find(const struct heap_process *process, uint64_t address)
{
	for (; process->parent && !heap_blocks_find(&process->freed, address)->address; process = process->parent) {
		const struct heap_block *block =
			ghost_find(process, address) ?: heap_blocks_find(&process->parent->blocks, address);

		if (block->address && block->generation < process->fork_generation)
			return block;
	}
	return NULL;
}

/* Drops the ghosts whose children have all ended. */
static void ghosts_sweep(struct heap_process *process)
{
	g_autoptr(GTree) forks = g_tree_new(key_order);

	for (const GSList *each = process->children; each; each = each->next)
		g_tree_insert(forks, GUINT_TO_POINTER(((struct heap_process *)each->data)->fork_generation), NULL);
	HEAP_BLOCKS_EACH (ghost, &process->ghosts) {
		const struct tree_neighbours near =
			tree_neighbours(forks, key_order, GUINT_TO_POINTER(ghost->generation));

		if (!near.has_above || GPOINTER_TO_UINT(near.above) > ghost->freed_generation) {
			heap_blocks_remove(&process->ghosts, ghost);
			process->ghost_count--;
		}
	}
	process->ghosts_swept = process->ghost_count;
}

/* One copy serves all the children. */
void heap_model_free_shared(const struct heap_model *model, struct heap_process *process, struct heap_block block,
			    uint64_t address)
{
	if (!process->children || block.generation >= ((struct heap_process *)process->children->data)->fork_generation)
		return;
	if (!process->ghosts.slots)
		heap_blocks_init(&process->ghosts);
	block.address = address;
	block.freed_generation = model->generation;
	heap_blocks_copy(&process->ghosts, block);
	if (++process->ghost_count > 2 * process->ghosts_swept + GHOSTS_UNSWEPT)
		ghosts_sweep(process);
}

static void freed_note(struct heap_process *process, uint64_t address)
{
	if (!heap_blocks_find(&process->freed, address)->address)
		heap_blocks_add(&process->freed, address);
}

void heap_model_free_inherited(struct heap_model *model, struct heap_process *process, uint64_t address)
{
	const struct heap_block *block = inherited_find(process, address);

	if (!block)
		return;
	process->live -= MIN(heap_model_bytes(model, block->size), process->live);
	heap_model_free_shared(model, process, *block, address);
	freed_note(process, address);
}

static void block_settle(struct heap_model *model, const struct heap_process *process, const struct heap_block *block,
			 enum heap_block_state state)
{
	struct heap_site *site = &model->sites[block->site];
	struct heap_stats *all_stats[] = {&site->stats, model->threads[block->thread].stats};
	uint64_t bytes = heap_model_bytes(model, block->size);
	uint64_t blocks = model->sample_bytes ? llround(sample_weight(model->sample_bytes, block->size)) : 1;

	heap_model_move(model, site, -bytes);
	if (state == BLOCK_NONE || block->generation < model->start_generation)
		return;
	if (block->generation < process->doubt_generation)
		state = BLOCK_UNKNOWN;
	else if (state == BLOCK_LEAKED && suppressor_takes(model->suppressor, site->stack, site->in_mpi, blocks, bytes))
		state = BLOCK_SUPPRESSED;
	for (size_t i = 0; i < G_N_ELEMENTS(all_stats); i++) {
		all_stats[i]->unfreed[state].blocks += blocks;
		all_stats[i]->unfreed[state].bytes += bytes;
		all_stats[i]->lost.blocks += state == BLOCK_LEAKED && block->is_lost ? blocks : 0;
		all_stats[i]->lost.bytes += state == BLOCK_LEAKED && block->is_lost ? bytes : 0;
	}
}

static void parent_leave(struct heap_process *process)
{
	if (process->parent)
		process->parent->children = g_slist_remove(process->parent->children, process);
	process->parent = NULL;
	heap_blocks_clear(&process->freed);
}

/* The youngest child that does not go on to exec, since that one carries the program on. */
static struct heap_process *successor_of(const struct heap_process *process)
{
	for (const GSList *each = process->children; each; each = each->next)
		if (((struct heap_process *)each->data)->process->ending != TRACERUN_ENDING_EXEC)
			return each->data;
	return NULL;
}

static void block_transfer(struct heap_model *model, struct heap_process *successor, const struct heap_block *block)
{
	if (heap_blocks_find(&successor->blocks, block->address)->address ||
	    heap_blocks_find(&successor->freed, block->address)->address)
		block_settle(model, successor, block, BLOCK_NONE);
	else
		heap_blocks_copy(&successor->blocks, *block);
}

/* The children come to see the grandparent's blocks directly, as this process saw them. */
static void children_pass_up(struct heap_process *process)
{
	GSList *place = process->parent ? g_slist_find(process->parent->children, process) : NULL;

	while (process->children) {
		struct heap_process *child = process->children->data;

		process->children = g_slist_delete_link(process->children, process->children);
		if (!place) {
			child->parent = NULL;
			heap_blocks_clear(&child->freed);
			continue;
		}
		HEAP_BLOCKS_EACH (block, &process->freed) {
			if (!ghost_find(child, block->address))
				freed_note(child, block->address);
		}
		child->parent = process->parent;
		child->fork_generation = process->fork_generation;
		place->next = g_slist_prepend(place->next, child);
	}
}

static void blocks_settle(struct heap_model *model, struct heap_process *process, struct heap_process *successor,
			  enum heap_block_state state)
{
	HEAP_BLOCKS_EACH (block, &process->blocks) {
		if (successor && !block->is_lost && block->generation < successor->fork_generation &&
		    block->generation >= process->doubt_generation)
			block_transfer(model, successor, block);
		else
			block_settle(model, process, block, state);
	}
	children_pass_up(process);
	parent_leave(process);
	heap_blocks_clear(&process->blocks);
	heap_blocks_clear(&process->ghosts);
	process->ghost_count = process->ghosts_swept = 0;
	process->live = 0;
}

void heap_model_forget(struct heap_model *model, struct heap_process *process, enum heap_block_state state)
{
	blocks_settle(model, process, NULL, state);
	heap_blocks_init(&process->blocks);
	for (uint32_t i = 0; i < process->process->thread_count; i++)
		model->threads[process->process->threads[i]->id].last_allocated = 0;
}

void heap_model_end(struct heap_model *model, struct heap_process *process, enum heap_block_state state)
{
	blocks_settle(model, process, successor_of(process), state);
	process->is_paused = true;
}
