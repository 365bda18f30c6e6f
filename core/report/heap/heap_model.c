/* The loop that every allocation and free goes through. */
#include "core/report/heap/heap_model.h"

enum { PREFETCH_DISTANCE = 10 };

/* Whole numbers whose sum follows the weights'. */
static uint64_t sample_count(const struct heap_model *model, struct heap_process *process, uint64_t size)
{
	double count = floor(process->sample_carry += sample_weight(model->sample_bytes, size));

	process->sample_carry -= count;
	return (uint64_t)count;
}

__attribute__((noinline)) uint32_t heap_model_add_site(struct heap_model *model, uint32_t stack)
{
	if (++model->site_count == model->site_room)
		model->sites = g_renew(struct heap_site, model->sites, model->site_room *= 2);
	model->sites[model->site_count] = (struct heap_site){.stack = stack};
	return model->site_of_stack[stack] = model->site_count;
}

static inline void block_release(struct heap_model *model, struct heap_process *process, const struct heap_block *block,
				 uint64_t address)
{
	uint64_t bytes = heap_model_bytes(model, block->size);

	if (G_UNLIKELY(process->children))
		heap_model_free_shared(model, process, *block, address);
	heap_model_move(model, &model->sites[block->site], -bytes);
	process->live -= bytes;
}

static inline void alloc_enter(struct heap_model *model, struct heap_thread *thread, const struct heap_entry *entry)
{
	struct heap_process *process = thread->process;
	const struct heap_block *stale = heap_blocks_take(&process->blocks, entry->address);
	uint32_t index = model->site_of_stack[entry->stack] ?: heap_model_add_site(model, entry->stack);
	struct heap_site *site = &model->sites[index];
	uint64_t bytes = heap_model_bytes(model, entry->size);
	uint64_t count = G_LIKELY(!model->sample_bytes) ? 1 : sample_count(model, process, entry->size);
	unsigned size_class = entry->size <= 1 ? 0 : 64 - __builtin_clzll(entry->size - 1);

	/* An address that comes again was freed unseen. */
	if (G_UNLIKELY(stale))
		block_release(model, process, stale, entry->address);

	struct heap_block *block = heap_blocks_add(&process->blocks, entry->address);

	block->size = entry->size;
	block->site = index;
	block->thread = entry->thread;
	block->generation = model->generation;
	thread->last_allocated = entry->address;
	heap_thread_stats(thread)->allocations += count;
	thread->stats->bytes += bytes;
	site->stats.allocations += count;
	site->stats.bytes += bytes;
	site->in_mpi = entry->kind == ENTRY_ALLOC_IN_MPI;
	model->sizes[size_class].allocations += count;
	model->sizes[size_class].bytes += bytes;
	heap_model_move(model, site, bytes);
	process->live += bytes;
	process->peak = MAX(process->peak, process->live);
	heap_model_note_peak(model, site, entry->time_ns);
}

static inline void free_enter(struct heap_model *model, struct heap_thread *thread, const struct heap_entry *entry)
{
	struct heap_process *process = thread->process;
	const struct heap_block *block = heap_blocks_take(&process->blocks, entry->address);
	bool is_next = thread->last_allocated == entry->address && !model->sample_bytes;

	thread->last_allocated = 0;
	if (G_UNLIKELY(!block)) {
		if (process->parent)
			heap_model_free_inherited(model, process, entry->address);
		return;
	}

	struct heap_stats *site = &model->sites[block->site].stats;

	if (G_LIKELY(block->thread == entry->thread)) {
		site->temporary += is_next;
		thread->stats->temporary += is_next;
	} else if (model->threads[block->thread].process == process) {
		uint64_t count = llround(sample_weight(model->sample_bytes, block->size));

		site->remote_frees += count;
		model->threads[block->thread].stats->remote_frees += count;
	}
	block_release(model, process, block, entry->address);
}

static void rare_enter(struct heap_model *model, struct heap_thread *thread, const struct heap_entry *entry)
{
	struct heap_process *process = thread->process;

	if (entry->kind == ENTRY_LOST) {
		model->lost_events += entry->size;
		process->doubt_generation = ++model->generation;
		thread->last_allocated = 0;
	} else if (process->blocks.slots) {
		struct heap_block *block = heap_blocks_find(&process->blocks, entry->address);

		block->is_lost = block->address != 0;
	}
}

void heap_model_enter(struct heap_model *model, const struct heap_entry *entries, size_t count)
{
	for (const struct heap_entry *entry = entries, *end = entries + count; entry < end; entry++) {
		struct heap_thread *thread = &model->threads[entry->thread];
		struct heap_process *process = thread->process;

		if (G_UNLIKELY(entry->time_ns >= model->next_milestone_ns))
			heap_model_pass_time(model, entry->time_ns);
		model->entering = entry;
		if (G_UNLIKELY(entry->kind >= ENTRY_LOST)) {
			rare_enter(model, thread, entry);
			continue;
		}
		if (G_UNLIKELY(process->is_paused || !entry->address))
			continue;
		/* The guess that the same process comes again is mostly right, and harmless when wrong. */
		if (entry + 2 * PREFETCH_DISTANCE < end)
			heap_blocks_prefetch(&process->blocks, entry[PREFETCH_DISTANCE].address,
					     entry[2 * PREFETCH_DISTANCE].address);
		if (entry->kind == ENTRY_FREE)
			free_enter(model, thread, entry);
		else if (G_LIKELY(thread->is_chosen))
			alloc_enter(model, thread, entry);
	}
}
