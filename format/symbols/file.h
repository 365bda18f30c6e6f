/* What the two halves of symbols/ share. */
#pragma once

#include "format/symbols/symbols.h"

#include <elfutils/libdwfl.h>

struct symbol_file {
	Dwfl *session;
	Dwfl_Module *module;
	GArray *functions, *variables; /* sorted by address */
	GStringChunk *texts;
};

/* The raw name in the symbol table, or null. */
const char *function_symbol(const struct symbol_file *file, uint64_t offset);
bool name_is_mangled(const char *name);
/* Demangled, and without a symbol version. Null stays null. */
const char *name_tidy(struct symbol_file *file, const char *name);
