#include "core/record/module_file.h"

#include "core/record/elf_file.h"
#include "core/record/image.h"
#include "core/record/kernel.h"
#include "core/record/spool.h"
#include "format/stamp.h"

#include <stdlib.h>

enum { PATIENCE_MS = 500, WAIT_MS = 10, REMEMBERED = 64, COMPARED_BYTES = 1024 };

static const char *module_path(const struct loaded_module *module)
{
	static char path[2 * PATH_MAX];
	const char *name = *module->name ? module->name : image_executable;

	if (*name == '/' || !strchr(name, '/') || strlen(name) >= PATH_MAX || KERNEL(getcwd, path, PATH_MAX) < 0)
		return name;
	stpcpy(stpcpy(path + strlen(path), "/"), name + (strncmp(name, "./", 2) == 0 ? 2 : 0));
	return path;
}

bool path_is_systems(const char *path)
{
	return strncmp(path, "/usr/", strlen("/usr/")) == 0 || strncmp(path, "/lib", strlen("/lib")) == 0;
}

/* The line of /proc/self/maps that holds the address, or null. */
static char *mapping_find(uintptr_t address)
{
	static char text[2 * PATH_MAX];
	int fd = (int)KERNEL(open_to_read, "/proc/self/maps");
	char *found = NULL;
	long kept = 0, size;

	for (long at = 0; fd >= 0 && !found && (size = KERNEL(read_at, fd, text + kept, sizeof(text) - kept, at)) > 0;
	     at += size) {
		char *line = text, *end, *dash;

		for (; !found && (end = memchr(line, '\n', text + kept + size - line)); line = end + 1) {
			*end = '\0';
			if (strtoul(line, &dash, 16) <= address && address < strtoul(dash + 1, NULL, 16))
				found = line;
		}
		kept = found ? 0 : text + kept + size - line;
		memmove(text, line, kept);
	}
	if (fd >= 0)
		KERNEL(close, fd);
	return found;
}

/* As the kernel writes it. */
static bool is_deleted(const char *path)
{
	static const char mark[] = " (deleted)";

	return strlen(path) >= strlen(mark) && strcmp(path + strlen(path) - strlen(mark), mark) == 0;
}

/* This way takes no descriptor. It fails if the file is deleted, or its first mapping has been split or merged. */
static bool mapped_file_stat(const struct loaded_module *module, struct stat *status)
{
	static char path[PATH_MAX];
	const ElfW(Phdr) *first = module->headers;
	uintptr_t page = getpagesize();
	char link[64];

	while (first->p_type != PT_LOAD)
		first++;
	digits_put(stpcpy(digits_put(stpcpy(link, "/proc/self/map_files/"), module->start & -page, 16), "-"),
		   (module->start + first->p_filesz + page - 1) & -page, 16);

	long length = KERNEL(readlink, link, path, sizeof(path) - 1);

	path[length < 0 ? 0 : length] = '\0';
	return !is_deleted(path) && KERNEL(stat, path, status) == 0;
}

/* The file at the module's path may be another by now, so the kernel is asked which one is mapped. */
static void stamp_find(const struct loaded_module *module, char stamp[STAMP_SIZE])
{
	struct stat status;

	if (mapped_file_stat(module, &status)) {
		stamp_of_file(stamp, &status);
		return;
	}

	char *field = mapping_find(module->start);
	const char *path = module_path(module);
	uint64_t inode = 0;

	for (int i = 0; i < 4 && field; i++)
		field = strchr(field + 1, ' ');
	if (field) {
		inode = strtoul(field, &field, 10);
		path = field + strspn(field, " ");
	}
	if (!inode && field)
		*stamp = '\0';
	else if (!is_deleted(path) && KERNEL(stat, path, &status) == 0)
		stamp_of_file(stamp, &status);
	else if (inode)
		stamp_make(stamp, STAMP_DELETED, &inode, 1);
}

/* A plug-in may be loaded again and again. */
static bool is_remembered(const char *path, const char *identity)
{
	static uint64_t hashes[REMEMBERED];
	uint64_t hash = 1;

	while (*path || *identity)
		hash = hash_mix(hash, *path ? *path++ : *identity++);
	if (hashes[hash % REMEMBERED] == hash)
		return true;
	hashes[hash % REMEMBERED] = hash;
	return false;
}

/* The collector looks at its next round. A file that may be out of its reach by then is worth waiting for that. */
static void collector_tell(bool may_vanish)
{
	struct spool_control *control = &spool->control;
	uint32_t ticket = ++control->modules_defined, seen;

	if (!may_vanish || control->stopped)
		return;
	spool_ring();
	for (int waited = 0; (int32_t)((seen = control->modules_seen) - ticket) < 0 && control->collectors_root;
	     waited += WAIT_MS) {
		/* It has died or been stopped, so no other process need wait either. */
		if (waited >= PATIENCE_MS)
			control->collectors_root = 0;
		KERNEL(collector_await, &control->modules_seen, seen,
		       &(struct timespec){.tv_nsec = WAIT_MS * 1000000L});
	}
}

static bool is_in_container(void)
{
	return spool->control.collectors_root && root_identity() != spool->control.collectors_root;
}

uint32_t module_file_define(struct recorder *recorder, const struct loaded_module *module, const char *build_id,
			    bool is_just_loaded)
{
	char stamp[STAMP_SIZE] = "";
	uint32_t id = new_id();

	if (!*build_id)
		stamp_find(module, stamp);

	const char *path = module_path(module);

	if (!RECORD_DEFINITION(recorder, ANY_TIME, module, id, path, build_id, stamp, gate.pid, gate.pid_namespace,
			       module->start))
		return 0;
	collector_tell((is_just_loaded || is_deleted(path) || is_in_container()) &&
		       !is_remembered(path, *build_id ? build_id : stamp));
	return id;
}

uint32_t generated_code_id(struct recorder *recorder)
{
	static uint32_t id, process;

	if (process == gate.process)
		return id;

	char path[64], stamp[STAMP_SIZE];

	stpcpy(digits_put(stpcpy(path, "/tmp/perf-"), gate.pid, 10), ".map");
	stamp_make(stamp, STAMP_GENERATED, (const uint64_t[]){(uint32_t)KERNEL(getuid), clock_now()}, 2);
	id = new_id();
	if (!RECORD_DEFINITION(recorder, ANY_TIME, module, id, path, "", stamp, gate.pid, gate.pid_namespace, 0))
		return 0;
	process = gate.process;
	collector_tell(is_in_container());
	return id;
}

/* Its headers and its build id come first. */
static bool file_is_loaded(const struct elf_file *file, const struct loaded_module *module)
{
	static char start[COMPARED_BYTES];

	return KERNEL(read_at, file->fd, start, sizeof(start), 0) == sizeof(start) && kernel_can_read(module->start) &&
	       memcmp(start, (const void *)module->start, sizeof(start)) == 0;
}

void module_debug_frame_read(struct loaded_module *module)
{
	struct debug_frame *frame = &module->debug_frame;

	if (frame->is_tried || module->is_ours)
		return;

	struct elf_file file = {.fd = (int)KERNEL(open_to_read, module_path(module))};
	ElfW(Shdr) section;

	frame->is_tried = true;
	if (file.fd < 0)
		return;
	if (file_is_loaded(&file, module)) {
		file.header = *(const ElfW(Ehdr) *)module->start;
		if (elf_debug_section_find(&file, ".debug_frame", &section) &&
		    debug_frame_reserve(frame, section.sh_size) &&
		    KERNEL(read_at, file.fd, frame->bytes, frame->size, section.sh_offset) == (long)frame->size)
			debug_frame_index(frame);
	}
	KERNEL(close, file.fd);
}
