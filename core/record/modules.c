#include "core/record/modules.h"

#include "core/record/kernel.h"
#include "core/record/module_file.h"
#include "core/record/tree.h"

#include <dlfcn.h>
#include <sys/auxv.h>

enum { MODULES_MAX = 8192, BUILD_ID_MAX = 64 };

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
	unsigned long long flags;
	char *start, *end;
	struct link_map *map;
	uint64_t rest[12];
};

_Atomic uint32_t modules_unloaded;
uintptr_t loader_start, loader_size, program_entry;

static int (*find_object)(uintptr_t address, struct found_object *found);
static struct loaded_module modules[MODULES_MAX];
static _Atomic size_t module_count;
static _Atomic bool expects_threads;

extern const ElfW(Ehdr) __ehdr_start HIDDEN; /* NOLINT(bugprone-reserved-identifier): the linker's name */

static struct loaded_module module_describe(const struct dl_phdr_info *info)
{
	struct loaded_module module = {.start = UINTPTR_MAX,
				       .bias = info->dlpi_addr,
				       .name = info->dlpi_name,
				       .headers = info->dlpi_phdr,
				       .header_count = info->dlpi_phnum};
	uintptr_t end = 0;

	for (const ElfW(Phdr) *header = module.headers; header < module.headers + module.header_count; header++) {
		uintptr_t address = module.bias + header->p_vaddr;

		if (header->p_type == PT_GNU_EH_FRAME)
			module.unwind_index = (const uint8_t *)address;
		if (header->p_type == PT_LOAD && address < module.start)
			module.start = address;
		if (header->p_type == PT_LOAD && end && address > end && address - end > module.gap_size) {
			module.gap_start = end;
			module.gap_size = address - end;
		}
		if (header->p_type == PT_LOAD && address + header->p_memsz > end)
			end = address + header->p_memsz;
	}
	module.end = end;
	module.is_ours = module.start == (uintptr_t)&__ehdr_start;
	return module;
}

static struct loaded_module module_describe_mapped(uintptr_t start, uintptr_t bias, const char *name)
{
	const ElfW(Ehdr) *elf = (const ElfW(Ehdr) *)start;

	if (!kernel_can_read(start) || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
	    !kernel_can_read(start + elf->e_phoff + elf->e_phnum * sizeof(ElfW(Phdr))))
		return (struct loaded_module){0};
	return module_describe(&(struct dl_phdr_info){.dlpi_addr = bias,
						      .dlpi_name = name,
						      .dlpi_phnum = elf->e_phnum,
						      .dlpi_phdr = (const ElfW(Phdr) *)(start + elf->e_phoff)});
}

static struct loaded_module *known_module_at(uintptr_t address)
{
	for (struct loaded_module *module = modules; module < modules + module_count; module++)
		if (address < module->end && address >= module->start &&
		    address - module->gap_start >= module->gap_size)
			return module;
	return NULL;
}

static void module_add(struct loaded_module found)
{
	uintptr_t end = found.end;
	struct loaded_module *slot = modules;

	modules_lock();
	while (slot < modules + module_count && slot->end)
		slot++;
	if (end && slot < modules + MODULES_MAX && !known_module_at(found.start)) {
		found.end = 0;
		*slot = found;
		slot->end = end;
		module_count += slot == modules + module_count;
	}
	modules_unlock();
}

/*
 * With a null `data` it adds only the first two, the executable and the vDSO. _dl_find_object takes the vDSO for the
 * loader if it lies between the loader's segments.
 */
static int listed_module_add(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)size;
	module_add(module_describe(info));
	return !data && module_count >= 2;
}

void modules_start(void)
{
	struct loaded_module loader = module_describe_mapped(_r_debug.r_ldbase, _r_debug.r_ldbase, NULL);

	program_entry = getauxval(AT_ENTRY);
	loader_start = loader.start;
	for (const ElfW(Phdr) *header = loader.headers; header < loader.headers + loader.header_count; header++)
		if (header->p_type == PT_LOAD && header->p_flags & PF_X)
			loader_size = loader.bias + header->p_vaddr + header->p_memsz - loader.start;
	if (ARCH_USES_LOADER_INDEX)
		find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
	/* Before glibc 2.35 only code that is loaded later then needs the loader's lock. */
	dl_iterate_phdr(listed_module_add, find_object ? NULL : modules);
}

bool modules_may_hold(uintptr_t address)
{
	struct found_object found;

	return find_object ? find_object(address, &found) == 0 : known_module_at(address) != NULL;
}

struct loaded_module *module_at(uintptr_t address)
{
	struct loaded_module *module = known_module_at(address);
	struct found_object found;

	if (module)
		return module;
	if (!find_object && !(this_thread.muted & MUTED_SAMPLING))
		dl_iterate_phdr(listed_module_add, modules);
	else if (find_object && find_object(address, &found) == 0)
		module_add(module_describe_mapped((uintptr_t)found.start, found.map->l_addr, found.map->l_name));
	return known_module_at(address);
}

static void notes_search(const uint8_t *at, const ElfW(Phdr) *segment, char text[2 * BUILD_ID_MAX + 1])
{
	size_t padding = segment->p_align == 8 ? 7 : 3;

	for (const uint8_t *end = at + segment->p_memsz; end - at >= (ptrdiff_t)sizeof(ElfW(Nhdr));) {
		const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
		const uint8_t *value = at + ((sizeof(*note) + note->n_namesz + padding) & ~padding);

		at = value + ((note->n_descsz + padding) & ~padding);
		if (at > end || note->n_type != NT_GNU_BUILD_ID || note->n_descsz > BUILD_ID_MAX ||
		    note->n_namesz != 4 || memcmp(note + 1, "GNU", 4) != 0)
			continue;
		for (size_t i = 0; i < 2 * (size_t)note->n_descsz; i++)
			text[i] = "0123456789abcdef"[i % 2 ? value[i / 2] & 15 : value[i / 2] >> 4];
	}
}

static uint32_t module_define(struct recorder *recorder, struct loaded_module *module, bool is_just_loaded)
{
	char build_id[2 * BUILD_ID_MAX + 1] = "";

	for (const ElfW(Phdr) *header = module->headers; header < module->headers + module->header_count; header++)
		if (header->p_type == PT_NOTE && kernel_can_read((module->bias + header->p_vaddr) & -8))
			notes_search((const uint8_t *)(module->bias + header->p_vaddr), header, build_id);
	return module->id = module_file_define(recorder, module, build_id, is_just_loaded);
}

uint32_t module_id(struct recorder *recorder, struct loaded_module *module)
{
	return module->id ?: module_define(recorder, module, false);
}

void modules_expect_threads(void)
{
	if (!(gate.capture & CAPTURE_STACK) || atomic_exchange(&expects_threads, true))
		return;
	dl_iterate_phdr(listed_module_add, modules);
	modules_lock();
	for (struct loaded_module *module = modules; module < modules + module_count; module++)
		if (module->end)
			module_debug_frame_read(module);
	modules_unlock();
}

void module_notice_load(struct recorder *recorder, uintptr_t address)
{
	INTERNAL_SECTION;
	struct loaded_module *module = module_at(address);

	modules_lock();
	if (module && !module->id && !path_is_systems(module->name))
		module_define(recorder, module, true);
	if (module && expects_threads)
		module_debug_frame_read(module);
	modules_unlock();
}

static void module_forget(struct loaded_module *module)
{
	INTERNAL_SECTION;

	modules_lock();
	tree_forget(module->start, module->end);
	debug_frame_drop(&module->debug_frame);
	module->end = 0;
	modules_unloaded++;
	modules_unlock();
}

void modules_notice_free(const void *block)
{
	for (struct loaded_module *module = modules; module < modules + module_count; module++)
		if (module->end && module->name == block)
			module_forget(module);
}

static int listed_module_match(struct dl_phdr_info *info, size_t size, void *module)
{
	(void)size;
	return info->dlpi_name == ((struct loaded_module *)module)->name;
}

void modules_recheck(void)
{
	for (struct loaded_module *module = modules; module < modules + module_count; module++)
		if (module->end &&
		    !(find_object ? modules_may_hold(module->start) : dl_iterate_phdr(listed_module_match, module)))
			module_forget(module);
}
