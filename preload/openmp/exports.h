/*
 * Reads loaded modules' dynamic sections. dlsym would wait for the loader's lock, which a library's constructor
 * holds while its own parallel region runs.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

struct exports {
	uintptr_t bias;
	const char *path;
	const ElfW(Dyn) *dynamic; /* null if there is none */
};

struct exports exports_of(const struct dl_phdr_info *module);
bool module_holds(const struct dl_phdr_info *module, uintptr_t address);
/* The default version of a function that the module defines, or null. */
void *exports_find(const struct exports *module, const char *name);
bool is_libomp(const struct exports *module);

/* Visits the module's imported functions, with the address that each is bound to for now, until `visit` says false. */
typedef bool import_visitor(const char *name, uintptr_t address, void *data);
void imports_visit(const struct exports *module, import_visitor *visit, void *data);
