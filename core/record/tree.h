/* The process's call sites, and the tree of stacks made of them. Each is defined in the trace once. */
#pragma once

#include "core/record/recorder.h"
#include "core/record/table.h"

/* A site as the table holds it: its id in the low half, and the unwind rule of its frame in the high half. */
#define SITE_OURS UINT32_MAX /* the id of the tracer's own frames, which stacks leave out */

extern HIDDEN struct table sites_by_address, stacks_by_caller;

/* All of these return 0 when the definition cannot be written. */
uint64_t site_learn(struct recorder *recorder, uintptr_t return_address);
uint32_t stack_define(struct recorder *recorder, uint32_t caller, uint32_t site);

ALWAYS_INLINE uint64_t site_at(struct recorder *recorder, uintptr_t return_address)
{
	uint64_t site = table_find(&sites_by_address, return_address);

	return likely(site) ? site : site_learn(recorder, return_address);
}

/* Makes `stack` one call deeper. False if that cannot be defined. */
ALWAYS_INLINE bool stack_push(struct recorder *recorder, uint32_t *stack, uint32_t site)
{
	if (unlikely(site == SITE_OURS))
		return true;

	uint32_t known = table_find(&stacks_by_caller, (uint64_t)*stack << 32 | site);

	*stack = likely(known) ? known : stack_define(recorder, *stack, site);
	return *stack;
}

/* If the object is a static variable, defines where it is so that the collector can name it. */
void variable_notice(struct recorder *recorder, uintptr_t address);
/* Forgets an unloaded module's addresses. Call it while learning. */
void tree_forget(uintptr_t start, uintptr_t end);
