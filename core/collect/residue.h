/*
 * What must outlive a ring's dropped blocks: for each live thread, the events whose effect has not ended, such as
 * the acquisition of a lock that it still holds. They keep their own times and stacks.
 */
#pragma once

#include "format/spool.h"

#include <glib.h>

struct residues *residues_new(void);
void residues_free(struct residues *all);

/* Give it each stream's blocks in order. The columns must be followed by readable bytes, as decode_record needs. */
void residues_fold(struct residues *all, const struct spool_block *block);
void residues_end_stream(struct residues *all, uint32_t stream);
/* Appends one chunk for each stream, which stands for all the blocks folded so far. */
void residues_pack(const struct residues *all, GByteArray *out);
