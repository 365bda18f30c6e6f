/* The loaded modules, found without the loader's lock wherever glibc allows it. */
#pragma once

#include "core/record/debug_frame.h"
#include "core/record/recorder.h"

#include <link.h>

struct loaded_module {
	uintptr_t start;
	_Atomic uintptr_t end;	       /* 0 in a free slot */
	uintptr_t gap_start, gap_size; /* the widest between its segments: other modules are put in the loader's */
	uintptr_t bias;
	const char *name; /* the loader's own string */
	const ElfW(Phdr) *headers;
	size_t header_count;
	const uint8_t *unwind_index; /* .eh_frame_hdr, or null */
	struct debug_frame debug_frame;
	uint32_t id;
	bool is_ours;
};

/* Counts up whenever remembered addresses go stale. */
extern HIDDEN _Atomic uint32_t modules_unloaded;
extern HIDDEN uintptr_t loader_start, loader_size, program_entry;

void modules_start(void);
/* Cheap, and needs no internal section: false for the heap and for stacks. */
bool modules_may_hold(uintptr_t address);
/* Null for generated code. Call it in an internal section, but not under modules_lock. */
struct loaded_module *module_at(uintptr_t address);
/* Defines the module on first use; 0 if that fails. Call it under modules_lock. */
uint32_t module_id(struct recorder *recorder, struct loaded_module *module);
/*
 * Call it in an internal section, before a thread is created. A descriptor that we borrow can take the number that
 * another thread counts on, so from then on a module's file is read only where the loader has just had it open.
 */
void modules_expect_threads(void);
/* For a library that dlopen has not yet returned, so that the program cannot have removed its file. */
void module_notice_load(struct recorder *recorder, uintptr_t address);

/* The loader frees a module's name as it unloads it, also when no dlclose was called. */
void modules_notice_free(const void *block);
/* For programs whose own free hides that from us. */
void modules_recheck(void);
