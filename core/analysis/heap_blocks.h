/* A process's live blocks by address. Every heap event comes here, which is too often for a GHashTable. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct heap_block {
	uint64_t address; /* 0 in a free slot */
	uint64_t size;
	uint32_t site, thread;
	uint32_t era; /* the ledger's, when it was allocated */
	bool is_gone; /* an inherited block that this process has freed */
};

/* Open addressing with linear probing, at most half full. */
struct heap_blocks {
	struct heap_block *slots;
	size_t count, mask;
	unsigned shift;
};

void heap_blocks_init(struct heap_blocks *blocks);
void heap_blocks_clear(struct heap_blocks *blocks);
void heap_blocks_grow(struct heap_blocks *blocks);

#define HEAP_BLOCKS_EACH(block, blocks)                                                                                \
	for (struct heap_block *block = (blocks)->slots; block <= (blocks)->slots + (blocks)->mask; block++)           \
		if (block->address)

static inline size_t heap_blocks_home(const struct heap_blocks *blocks, uint64_t address)
{
	return address * 0x9e3779b97f4a7c15 >> blocks->shift;
}

/* The block with this address, or the free slot where it belongs. */
static inline struct heap_block *heap_blocks_slot(const struct heap_blocks *blocks, uint64_t address)
{
	size_t at = heap_blocks_home(blocks, address);

	while (blocks->slots[at].address != address && blocks->slots[at].address)
		at = (at + 1) & blocks->mask;
	return &blocks->slots[at];
}

/* `slot` is what heap_blocks_slot gave for the block's address. Other blocks may move. */
static inline void heap_blocks_put(struct heap_blocks *blocks, struct heap_block *slot, struct heap_block block)
{
	blocks->count += !slot->address;
	*slot = block;
	if (G_UNLIKELY(blocks->count > blocks->mask / 2))
		heap_blocks_grow(blocks);
}

/* Moves later blocks back into the hole, so that no search meets a tombstone. */
static inline void heap_blocks_remove(struct heap_blocks *blocks, struct heap_block *slot)
{
	size_t hole = slot - blocks->slots, mask = blocks->mask;

	for (size_t at = (hole + 1) & mask; blocks->slots[at].address; at = (at + 1) & mask) {
		if (((at - heap_blocks_home(blocks, blocks->slots[at].address)) & mask) >= ((at - hole) & mask)) {
			blocks->slots[hole] = blocks->slots[at];
			hole = at;
		}
	}
	blocks->slots[hole].address = 0;
	blocks->count--;
}
