/* The table of a process's live blocks, by address. Every heap event comes here, which is too often for a GHashTable.
 */
#pragma once

#include "core/base/numbers.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

struct heap_block {
	uint64_t address; /* 0 in a free slot */
	uint64_t size;
	uint32_t site; /* its user's number for where it was allocated */
	union {
		uint32_t thread;
		uint32_t pool;		   /* of a custom allocator's block */
		uint32_t freed_generation; /* of one that only forked children still have */
	};
	uint32_t generation : 30; /* the model's, when it was allocated */
	uint32_t is_lost : 1;	  /* no pointer reached it as its process exited */
	uint32_t has_objects : 1; /* such as locks */
	uint32_t next;		  /* in its chain, or among the free slots */
};

/* Chains of slots. Slot 0 stays empty, and ends every chain. */
struct heap_blocks {
	struct heap_block *slots;
	uint32_t *chains;
	uint32_t used, room, first_free;
	size_t mask;
};

void heap_blocks_init(struct heap_blocks *blocks);
void heap_blocks_clear(struct heap_blocks *blocks);
void heap_blocks_grow(struct heap_blocks *blocks);

#define HEAP_BLOCKS_EACH(block, blocks)                                                                                \
	for (struct heap_block *block = (blocks)->slots; block < (blocks)->slots + (blocks)->used; block++)            \
		if (block->address)

/* A page's blocks get neighbouring chains, so the table has the locality that the traced allocator had. */
static inline uint32_t *heap_blocks_chain(const struct heap_blocks *blocks, uint64_t address)
{
	return &blocks->chains[(((address >> 12) * GOLDEN_64 >> 32) + (address >> 4)) & blocks->mask];
}

/* A search misses the cache twice, so it is prepared in two steps. GCC would drop a call to this. */
static inline __attribute__((always_inline)) void heap_blocks_prefetch(const struct heap_blocks *blocks, uint64_t soon,
								       uint64_t later)
{
	__builtin_prefetch(heap_blocks_chain(blocks, later));
	__builtin_prefetch(&blocks->slots[*heap_blocks_chain(blocks, soon)]);
}

/* The block with this address, or the empty slot. */
static inline struct heap_block *heap_blocks_find(const struct heap_blocks *blocks, uint64_t address)
{
	uint32_t at = *heap_blocks_chain(blocks, address);

	while (at && blocks->slots[at].address != address)
		at = blocks->slots[at].next;
	return &blocks->slots[at];
}

/* For the tables in which an address can have several blocks. */
#define HEAP_BLOCKS_AT(block, blocks, wanted)                                                                          \
	for (struct heap_block *block = &(blocks)->slots[*heap_blocks_chain(blocks, wanted)]; block->address;          \
	     block = &(blocks)->slots[block->next])                                                                    \
		if (block->address == (wanted))

/* Other blocks may move. The caller fills it in place: a block that is built elsewhere and copied stalls the processor.
 */
static inline struct heap_block *heap_blocks_add(struct heap_blocks *blocks, uint64_t address)
{
	if (G_UNLIKELY(blocks->used == blocks->room))
		heap_blocks_grow(blocks);

	uint32_t at = blocks->first_free ?: blocks->used++, *chain = heap_blocks_chain(blocks, address);
	struct heap_block *block = &blocks->slots[at];

	if (G_LIKELY(blocks->first_free))
		blocks->first_free = block->next;
	__builtin_prefetch(&blocks->slots[blocks->first_free]);
	*block = (struct heap_block){.address = address, .next = *chain};
	*chain = at;
	return block;
}

static inline void heap_blocks_copy(struct heap_blocks *blocks, struct heap_block block)
{
	struct heap_block *copy = heap_blocks_add(blocks, block.address);

	block.next = copy->next;
	*copy = block;
}

/* The block stays valid, without its address, until the next is added. */
static inline struct heap_block *heap_blocks_unlink(struct heap_blocks *blocks, uint32_t *link)
{
	uint32_t at = *link;
	struct heap_block *block = &blocks->slots[at];

	*link = block->next;
	block->address = 0;
	block->next = blocks->first_free;
	blocks->first_free = at;
	return block;
}

/* Removes the block with this address, and returns it; or null. */
static inline struct heap_block *heap_blocks_take(struct heap_blocks *blocks, uint64_t address)
{
	for (uint32_t *link = heap_blocks_chain(blocks, address); *link; link = &blocks->slots[*link].next)
		if (blocks->slots[*link].address == address)
			return heap_blocks_unlink(blocks, link);
	return NULL;
}

void heap_blocks_remove(struct heap_blocks *blocks, const struct heap_block *block);

/* How many allocations a sampled one of this size stands for. */
static inline double sample_weight(double sample_bytes, uint64_t size)
{
	return sample_bytes ? MIN(-1 / expm1(-(double)MAX(size, 1) / sample_bytes), 0x1p62) : 1;
}
