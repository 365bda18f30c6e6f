#include "preload/openmp/exports.h"

#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

struct exports exports_of(const struct dl_phdr_info *module)
{
	struct exports exports = {module->dlpi_addr, module->dlpi_name, NULL};

	for (const ElfW(Phdr) *header = module->dlpi_phdr; header < module->dlpi_phdr + module->dlpi_phnum; header++)
		if (header->p_type == PT_DYNAMIC)
			exports.dynamic = (const ElfW(Dyn) *)(module->dlpi_addr + header->p_vaddr);
	return exports;
}

bool module_holds(const struct dl_phdr_info *module, uintptr_t address)
{
	for (const ElfW(Phdr) *header = module->dlpi_phdr; header < module->dlpi_phdr + module->dlpi_phnum; header++)
		if (header->p_type == PT_LOAD && address - module->dlpi_addr - header->p_vaddr < header->p_memsz)
			return true;
	return false;
}

static uintptr_t entry_value(const struct exports *module, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = module->dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader relocates most dynamic sections, but not one that is read-only. */
static const void *entry_table(const struct exports *module, ElfW(Sxword) tag)
{
	uintptr_t address = entry_value(module, tag);

	return (const void *)(address && address < module->bias ? address + module->bias : address);
}

static void *definition_at(const struct exports *module, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = (const ElfW(Sym) *)entry_table(module, DT_SYMTAB) + index;
	const ElfW(Half) *versions = entry_table(module, DT_VERSYM);

	if (symbol->st_shndx == SHN_UNDEF || (versions && versions[index] & VERSION_HIDDEN) ||
	    strcmp((const char *)entry_table(module, DT_STRTAB) + symbol->st_name, name) != 0)
		return NULL;
	return (void *)(module->bias + symbol->st_value);
}

static void *gnu_hash_find(const struct exports *module, const uint32_t *table, const char *name)
{
	const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + table[2]);
	const uint32_t *chains = buckets + table[0];
	uint32_t hash = 5381;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	for (uint32_t index = table[0] ? buckets[hash % table[0]] : 0; index; index++) {
		uint32_t chained = chains[index - table[1]];
		void *found = (chained | 1) == (hash | 1) ? definition_at(module, index, name) : NULL;

		if (found || chained & 1)
			return found;
	}
	return NULL;
}

void *exports_find(const struct exports *module, const char *name)
{
	const uint32_t *table = entry_table(module, DT_GNU_HASH);
	void *found = NULL;

	if (table)
		return gnu_hash_find(module, table, name);
	table = entry_table(module, DT_HASH);
	for (uint32_t index = 1; table && index < table[1] && !found; index++)
		found = definition_at(module, index, name);
	return found;
}

/* Its file name does not tell: it is often loaded through a link named like libgomp. */
bool is_libomp(const struct exports *module)
{
	return exports_find(module, "__kmpc_fork_call");
}

void imports_visit(const struct exports *module, import_visitor *visit, void *data)
{
	static const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
	const ElfW(Sym) *symbols = entry_table(module, DT_SYMTAB);
	const char *names = entry_table(module, DT_STRTAB);

	for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++) {
		const ElfW(Rela) *entry = entry_table(module, tables[i][0]);

		for (size_t left = entry_value(module, tables[i][1]) / sizeof(*entry); entry && left--; entry++) {
			const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entry->r_info)];

			if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
			    !visit(names + symbol->st_name, *(uintptr_t *)(module->bias + entry->r_offset), data))
				return;
		}
	}
}
