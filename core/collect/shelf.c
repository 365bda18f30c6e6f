#include "core/collect/shelf.h"

#include "format/files.h"
#include "format/part.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void shelf_open(struct shelf *shelf, int directory, const char *path)
{
	g_autoptr(GPtrArray) names = directory_list(path);

	*shelf = (struct shelf){directory, g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(uint32_t)), 0,
				0};
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *file = g_build_filename(path, names->pdata[i], NULL);
		uint64_t size;
		SCOPED_FD fd =
			is_chunk_file(names->pdata[i]) ? regular_file_open(file, O_RDWR | O_NOFOLLOW, &size) : -1;

		if (fd < 0)
			continue;

		uint64_t end = chunk_file_scan(fd, 0, size, NULL, NULL).end;

		/* Any more than one chunk is damage, which readers should get to see. */
		shelf->bytes += size - end <= sizeof(struct chunk) && ftruncate(fd, (off_t)end) == 0 ? end : size;
	}
}

void shelf_close(struct shelf *shelf)
{
	g_hash_table_unref(shelf->file_of_stream);
	g_array_unref(shelf->spare_files);
}

int shelf_append(struct shelf *shelf, const char *name, const void *bytes, size_t size)
{
	SCOPED_FD fd = openat(shelf->directory, name,
			      O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	ssize_t written = fd < 0 ? -1 : write(fd, bytes, size);

	if (written < 0)
		return -errno;
	if ((size_t)written < size)
		return ftruncate(fd, lseek(fd, 0, SEEK_END) - written) < 0 ? -errno : -ENOSPC;
	shelf->bytes += size;
	return 0;
}

uint64_t shelf_size_of(const struct shelf *shelf, const char *name)
{
	struct stat status;

	return fstatat(shelf->directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_size : 0;
}

int shelf_replace(struct shelf *shelf, const char *name, const GByteArray *bytes)
{
	uint64_t before = shelf->bytes, replaced = shelf_size_of(shelf, name);

	unlinkat(shelf->directory, FILE_UNFINISHED, 0);

	int result = shelf_append(shelf, FILE_UNFINISHED, bytes->data, bytes->len);

	if (result == 0 && renameat(shelf->directory, FILE_UNFINISHED, shelf->directory, name) < 0)
		result = -errno;
	if (result < 0)
		unlinkat(shelf->directory, FILE_UNFINISHED, 0);
	shelf->bytes = result < 0 ? before : shelf->bytes - MIN(replaced, before);
	return result;
}

static uint32_t file_of_stream(struct shelf *shelf, uint32_t stream)
{
	uint32_t file = GPOINTER_TO_UINT(g_hash_table_lookup(shelf->file_of_stream, GUINT_TO_POINTER(stream)));
	GArray *spare = shelf->spare_files;

	if (!file) {
		file = spare->len ? g_array_index(spare, uint32_t, spare->len - 1) : ++shelf->file_count;
		g_array_set_size(spare, spare->len ? spare->len - 1 : 0);
		g_hash_table_insert(shelf->file_of_stream, GUINT_TO_POINTER(stream), GUINT_TO_POINTER(file));
	}
	return file - 1;
}

struct file_name {
	char text[32];
};

static struct file_name thread_file_name(uint32_t number)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), FILE_THREAD_PREFIX "%u", number);
	return name;
}

int shelf_add_to(struct shelf *shelf, uint32_t file, const struct chunk *chunk)
{
	return shelf_append(shelf, thread_file_name(file).text, chunk, chunk_size(&chunk->header));
}

int shelf_add(struct shelf *shelf, const struct chunk *chunk)
{
	const struct block_owner *owner = &chunk->header.info.owner;

	if (owner->channel == CHANNEL_EVENTS)
		return shelf_add_to(shelf, file_of_stream(shelf, owner->stream), chunk);
	return shelf_append(shelf, FILE_DEFINITIONS, chunk, chunk_size(&chunk->header));
}

void shelf_drop(struct shelf *shelf, uint32_t file)
{
	uint64_t size = shelf_size_of(shelf, thread_file_name(file).text);

	unlinkat(shelf->directory, thread_file_name(file).text, 0);
	shelf->bytes -= MIN(size, shelf->bytes);
}

void shelf_end_stream(struct shelf *shelf, uint32_t stream)
{
	void *file;

	if (g_hash_table_steal_extended(shelf->file_of_stream, GUINT_TO_POINTER(stream), NULL, &file))
		g_array_append_vals(shelf->spare_files, &(uint32_t){GPOINTER_TO_UINT(file)}, 1);
}
