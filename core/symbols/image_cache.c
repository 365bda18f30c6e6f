/*
 * Keeps inflated debug sections between runs: inflating libc's takes longer than all else in tracing a short program.
 * A file is named by a hash of what was inflated and ends with a hash of itself, against staleness and damage.
 */
#include "core/symbols/file.h"

#include "core/base/each.h"
#include "core/base/numbers.h"
#include "core/base/paths.h"
#include "format/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xxhash.h>

#define CACHE_NAME "tracerun"
enum { IMAGE_SIZE_MIN = 256 << 10, IMAGE_SIZE_MAX = 64 << 20, CACHE_SIZE_MAX = 128 << 20 };

/* A remote file can vanish under its mapping, and would be read by every rank. */
static bool is_own_local_directory(const char *path)
{
	static const uint32_t local_kinds[] = {EXT4_SUPER_MAGIC,      BTRFS_SUPER_MAGIC,    TMPFS_MAGIC,
					       OVERLAYFS_SUPER_MAGIC, 0x58465342 /* XFS */, 0x2fc12fc1 /* ZFS */};
	SCOPED_FD fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	struct statfs system;

	if (fstat(fd, &status) < 0 || status.st_uid != geteuid() || fstatfs(fd, &system) < 0)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
		if ((uint32_t)system.f_type == local_kinds[i])
			return true;
	return false;
}

/* Under sudo, the home may be another user's. */
static bool directory_provide(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);

	if (access(path, F_OK) < 0 && strcmp(parent, path) != 0 && directory_provide(parent))
		mkdir(path, 0700);
	return is_own_local_directory(path);
}

bool image_cache_takes(size_t size)
{
	g_autofree char *directory = g_build_filename(g_get_user_cache_dir(), CACHE_NAME, NULL);

	return size >= IMAGE_SIZE_MIN && size <= IMAGE_SIZE_MAX && g_path_is_absolute(directory) &&
	       directory_provide(directory);
}

char *image_cache_path(uint64_t key)
{
	return g_strdup_printf("%s/" CACHE_NAME "/%016" G_GINT64_MODIFIER "x.debug", g_get_user_cache_dir(), key);
}

bool image_cache_load(const char *path, struct debug_image *image)
{
	uint64_t size = 0, hash;
	SCOPED_FD fd = regular_file_open(path, O_RDONLY, &size);
	char *bytes = size == image->size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0) : MAP_FAILED;

	if (bytes == MAP_FAILED)
		return false;
	memcpy(&hash, bytes + size - IMAGE_HASH_SIZE, IMAGE_HASH_SIZE);
	if (hash != XXH3_64bits(bytes, size - IMAGE_HASH_SIZE)) {
		munmap(bytes, size);
		return false;
	}
	futimens(fd, NULL);
	image->bytes = bytes;
	return true;
}

struct entry {
	char *path;
	struct stat status;
};

static int recency_order(const void *left, const void *right)
{
	const struct timespec *a = &((const struct entry *)left)->status.st_mtim;
	const struct timespec *b = &((const struct entry *)right)->status.st_mtim;

	return ORDER(b->tv_sec, a->tv_sec) ?: ORDER(b->tv_nsec, a->tv_nsec);
}

/* The least recently used go first. */
static void room_make(const char *directory, uint64_t size)
{
	g_autoptr(GPtrArray) names = directory_list(directory);
	g_autoptr(GArray) entries = array_new(sizeof(struct entry));

	for (guint i = 0; names && i < names->len; i++) {
		struct entry entry = {.path = g_build_filename(directory, names->pdata[i], NULL)};

		if (strstr(names->pdata[i], ".debug") && lstat(entry.path, &entry.status) == 0)
			g_array_append_val(entries, entry);
		else
			g_free(entry.path);
	}
	g_array_sort(entries, recency_order);
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);

		size += entry->status.st_size;
		if (size > CACHE_SIZE_MAX)
			unlink(entry->path);
		g_free(entry->path);
	}
}

void image_cache_store(const char *path, struct debug_image image)
{
	g_autofree char *directory = g_path_get_dirname(path);
	uint64_t hash = XXH3_64bits(image.bytes, image.size - IMAGE_HASH_SIZE);

	if (!file_may_reach(image.size))
		return;
	memcpy(image.bytes + image.size - IMAGE_HASH_SIZE, &hash, IMAGE_HASH_SIZE);
	room_make(directory, image.size);
	file_replace(path, image.bytes, image.size);
}
