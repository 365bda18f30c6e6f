#include "core/analysis/heap_blocks.h"

#include <sys/mman.h>

enum { FIRST_BITS = 4, HUGE_PAGE = 2 << 20 };

static void slots_make(struct heap_blocks *blocks, unsigned bits)
{
	size_t size = sizeof(struct heap_block) << bits;

	blocks->slots = g_aligned_alloc(1, size, MIN(size, HUGE_PAGE));
	blocks->mask = ((size_t)1 << bits) - 1;
	blocks->shift = 64 - bits;
	/* Page faults and TLB misses would otherwise take most of a large heap's time. */
	if (size >= HUGE_PAGE)
		madvise(blocks->slots, size, MADV_HUGEPAGE);
	memset(blocks->slots, 0, size);
}

void heap_blocks_init(struct heap_blocks *blocks)
{
	blocks->count = 0;
	slots_make(blocks, FIRST_BITS);
}

void heap_blocks_clear(struct heap_blocks *blocks)
{
	g_clear_pointer(&blocks->slots, g_aligned_free);
}

void heap_blocks_grow(struct heap_blocks *blocks)
{
	struct heap_blocks old = *blocks;

	slots_make(blocks, 64 - old.shift + 1);
	HEAP_BLOCKS_EACH(block, &old)
	*heap_blocks_slot(blocks, block->address) = *block;
	heap_blocks_clear(&old);
}
