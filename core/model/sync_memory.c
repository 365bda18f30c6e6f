/*
 * Which heap block an object lies in, and when its memory goes. Every allocation passes through here and few are ever
 * looked up, so small blocks are only hashed by their start, and a look-up tries the starts below its address.
 */
#include "core/base/containers.h"
#include "core/model/heap_blocks.h"
#include "core/model/sync.h"

enum {
	OBJECT_SIZE_MIN = 32, /* a sem_t; smaller locks have to be initialised, which names them */
	SMALL_SIZE_MAX = 8192,
	ALIGNMENT = 16,
	AREA_BITS = 16,
	AREAS = 1 << 14,
};

struct heap_index {
	struct heap_blocks blocks;
	GTree *large;		  /* of addresses */
	uint8_t areas[AREAS / 8]; /* a hashed bit for each area that has had a small block: most stacks have none */
};

static unsigned area_of(uint64_t address)
{
	return (address >> AREA_BITS) % AREAS;
}

static bool area_has_blocks(const struct heap_index *heap, uint64_t address)
{
	return heap->areas[area_of(address) / 8] >> area_of(address) % 8 & 1;
}

static struct heap_block *small_below(const struct heap_index *heap, uint64_t address)
{
	if (!area_has_blocks(heap, address) && !area_has_blocks(heap, address - SMALL_SIZE_MAX))
		return NULL;
	for (uint64_t back = address % ALIGNMENT; back < SMALL_SIZE_MAX; back += ALIGNMENT) {
		struct heap_block *block = heap_blocks_find(&heap->blocks, address - back);

		if (block->address)
			return block;
	}
	return NULL;
}

static struct heap_block *large_below(const struct heap_index *heap, uint64_t address)
{
	const struct tree_neighbours near = tree_neighbours(heap->large, key_order, SYNC_KEY(address));

	return near.has_below ? heap_blocks_find(&heap->blocks, (uintptr_t)near.below) : NULL;
}

bool sync_heap_locate(struct sync_process *process, struct tracerun_object *object)
{
	if (!process->heap)
		return false;

	struct heap_block *block = large_below(process->heap, object->address);

	if (!block || object->address - block->address >= block->size)
		block = small_below(process->heap, object->address);
	if (!block || object->address - block->address >= block->size)
		return false;
	block->has_objects = true;
	object->allocation_stack = block->site;
	object->block_size = MIN(block->size, UINT32_MAX);
	object->offset = object->address - block->address;
	return true;
}

static inline void block_remove(struct sync_process *process, uint64_t address)
{
	const struct heap_block *block = process->heap ? heap_blocks_take(&process->heap->blocks, address) : NULL;

	if (block && G_UNLIKELY(block->size > SMALL_SIZE_MAX))
		g_tree_remove(process->heap->large, SYNC_KEY(address));
	if (block && G_UNLIKELY(block->has_objects))
		sync_range_retire(process->sync, process, address, block->size);
}

static void on_free(struct tracerun_replay *replay, const struct tracerun_event *event, void *sync)
{
	(void)replay;
	if (!event->as.free.pool)
		block_remove(sync_process_of(sync, event->thread->process), event->as.free.address);
}

static void on_alloc(struct tracerun_replay *replay, const struct tracerun_event *event, void *sync)
{
	struct sync_process *process = sync_process_of(sync, event->thread->process);
	const struct tracerun_ev_alloc *alloc = &event->as.alloc;

	(void)replay;
	if (alloc->size < OBJECT_SIZE_MIN || alloc->pool || !alloc->address || process->has_ended)
		return;
	if (!process->heap) {
		process->heap = g_new0(struct heap_index, 1);
		process->heap->large = g_tree_new(key_order);
		heap_blocks_init(&process->heap->blocks);
	}
	/* An address that comes again was freed unseen. */
	block_remove(process, alloc->address);

	struct heap_block *block = heap_blocks_add(&process->heap->blocks, alloc->address);

	block->size = alloc->size;
	block->site = alloc->stack;
	if (alloc->size > SMALL_SIZE_MAX)
		g_tree_insert(process->heap->large, SYNC_KEY(alloc->address), NULL);
	else
		process->heap->areas[area_of(alloc->address) / 8] |= 1 << area_of(alloc->address) % 8;
}

/* A mapping can also take another's place. */
static void on_mapping(struct tracerun_replay *replay, const struct tracerun_event *event, void *sync)
{
	bool is_map = event->type == TRACERUN_EVENT_map;

	(void)replay;
	sync_range_retire(sync, sync_process_of(sync, event->thread->process),
			  is_map ? event->as.map.address : event->as.unmap.address,
			  is_map ? event->as.map.size : event->as.unmap.size);
}

static void *heap_attach(struct tracerun_replay *replay)
{
	struct sync *sync = tracerun_require(replay, &sync_pass);

	tracerun_on(replay, TRACERUN_EVENT_alloc, on_alloc, sync);
	tracerun_on(replay, TRACERUN_EVENT_free, on_free, sync);
	tracerun_on(replay, TRACERUN_EVENT_map, on_mapping, sync);
	tracerun_on(replay, TRACERUN_EVENT_unmap, on_mapping, sync);
	return NULL;
}

const struct tracerun_pass tracerun_objects_in_heap = {.attach = heap_attach};

void sync_heap_forget(struct sync_process *process)
{
	if (!process->heap)
		return;
	heap_blocks_clear(&process->heap->blocks);
	g_tree_unref(process->heap->large);
	g_free(g_steal_pointer(&process->heap));
}
