/* A traced process's side of the spool. After spool_map it needs no descriptor, no path and no privilege. */
#pragma once

#include "format/spool.h"

#include <stdbool.h>

extern struct spool_header *spool;

/* Takes the descriptor over, and closes it. */
bool spool_map(int fd);

/* The index of a block that is now the caller's, with its first eighth backed; or 0, and why. */
uint32_t spool_claim(enum loss_cause *cause);
struct spool_block *spool_block(uint32_t index);
/* Gives disk space to the first `eighths` of both columns, so that no store to them can raise SIGBUS. */
bool spool_back(struct spool_block *block, uint32_t eighths);
void spool_publish(uint32_t index, enum block_state state);
/* Wakes the collector. */
void spool_ring(void);
/* Whether spool_claim could succeed, at the price of a few loads. */
bool spool_may_have_room(void);
