#include "preload/wrap.h"

#include "core/record/kernel.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
extern HIDDEN struct real_function __start_tracerun_real[], __stop_tracerun_real[];
/* NOLINTEND(bugprone-reserved-identifier) */

void *real_resolve(struct real_function *function)
{
	uint32_t muted = this_thread.muted;
	int error = errno;

	this_thread.muted |= MUTED_STARTING;
	function->address = function->version ? dlvsym(RTLD_NEXT, function->name, function->version)
					      : dlsym(RTLD_NEXT, function->name);
	this_thread.muted = muted;
	errno = error;
	return function->address;
}

void lookup_error_drop(void)
{
	(void)!dlsym(RTLD_DEFAULT, "dlsym");
}

static void *dynamic_table(ElfW(Sxword) tag)
{
	uintptr_t base = (uintptr_t)&own_header;
	const ElfW(Dyn) *entry = _DYNAMIC;

	while (entry->d_tag != tag)
		entry++;
	return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0)); /* not all loaders relocate it */
}

static uint32_t elf_hash(const char *name)
{
	uint32_t hash = 0;

	for (; *name; name++) {
		hash = (hash << 4) + (unsigned char)*name;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0xfffffff;
	}
	return hash;
}

static void symbol_withdraw(ElfW(Sym) *symbols, const char *name)
{
	const char *names = dynamic_table(DT_STRTAB);
	const uint32_t *table = dynamic_table(DT_HASH), *buckets = table + 2, *chains = buckets + table[0];

	for (uint32_t at = buckets[elf_hash(name) % table[0]]; at; at = chains[at])
		if (strcmp(names + symbols[at].st_name, name) == 0)
			symbols[at].st_value = 0;
}

/*
 * A C program has no operator new, but each plug-in that it loads may bring its own. Only the loader knows whose
 * applies to which caller, and a wrong guess would crash. So those wrappers leave our symbol table, the loader binds
 * as if they had never been there, and the allocations are seen where they reach malloc.
 */
static void wrappers_withdraw(void)
{
	ElfW(Sym) *symbols = dynamic_table(DT_SYMTAB);
	uint32_t count = ((const uint32_t *)dynamic_table(DT_HASH))[1];
	uintptr_t start = (uintptr_t)symbols & -(uintptr_t)getpagesize(), size = (uintptr_t)(symbols + count) - start;

	if (syscall(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) < 0)
		return;
	for (const struct real_function *function = __start_tracerun_real; function < __stop_tracerun_real; function++)
		if (!function->address)
			symbol_withdraw(symbols, function->name);
	syscall(SYS_mprotect, start, size, PROT_READ);
}

void real_resolve_all(void)
{
	bool all_found = true;

	for (struct real_function *function = __start_tracerun_real; function < __stop_tracerun_real; function++)
		all_found &= real_resolve(function) != NULL;
	if (!all_found)
		wrappers_withdraw();
}
