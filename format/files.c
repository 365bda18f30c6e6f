#include "format/files.h"

#include "format/part.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void descriptor_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

int regular_file_open(const char *path, int flags, uint64_t *size)
{
	int fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
		close(fd);
		return -EINVAL;
	}
	if (size)
		*size = status.st_size;
	return fd;
}

bool read_exactly(int fd, void *buffer, size_t size, uint64_t offset)
{
	return TEMP_FAILURE_RETRY(pread(fd, buffer, size, (off_t)offset)) == (ssize_t)size;
}

bool file_may_reach(uint64_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

int memory_file_make(const void *bytes, size_t size)
{
	int fd = memfd_create("tracerun", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (write(fd, bytes, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -ENOMEM;
}

char *module_key(const char *path, const char *build_id, const char *stamp)
{
	return g_strjoin("/", build_id, stamp, path, NULL);
}

GPtrArray *directory_list(const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, versionsort);

	if (count < 0)
		return NULL;

	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
			g_ptr_array_add(names, g_strdup(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return names;
}

bool is_chunk_file(const char *name)
{
	if (g_str_has_prefix(name, FILE_THREAD_PREFIX))
		return g_ascii_string_to_unsigned(name + strlen(FILE_THREAD_PREFIX), 10, 0, UINT32_MAX, NULL, NULL);
	return strcmp(name, FILE_DEFINITIONS) == 0 || strcmp(name, FILE_SYMBOLS) == 0 ||
	       strcmp(name, FILE_LATER_SYMBOLS) == 0 || strcmp(name, FILE_INDEX) == 0 ||
	       strcmp(name, FILE_CHECKPOINT) == 0;
}

/* The offset of the next valid header, or `size`. */
static uint64_t header_search(int fd, uint64_t offset, uint64_t size)
{
	static const uint32_t magic = CHUNK_MAGIC;
	struct chunk_header header;
	char window[16 << 10];

	while (offset + sizeof(header) <= size) {
		off_t data = lseek(fd, (off_t)offset, SEEK_DATA); /* a file can be terabytes of hole */

		if (data < 0 || (uint64_t)data + sizeof(header) > size)
			break;
		offset = data;

		size_t length = MIN(sizeof(window), size - offset), starts = length - sizeof(header) + 1;

		if (!read_exactly(fd, window, length, offset))
			break;
		for (char *at = window;
		     (at = memmem(at, window + length - at, &magic, sizeof(magic))) && at < window + starts; at++) {
			memcpy(&header, at, sizeof(header));
			if (chunk_header_is_valid(&header))
				return offset + (at - window);
		}
		offset += starts;
	}
	return size;
}

struct chunk_scan chunk_file_scan(int fd, uint64_t offset, uint64_t size, chunk_visitor *visit, void *data)
{
	struct chunk_scan scan = {offset, UINT64_MAX};
	struct chunk_header header;

	while (offset + sizeof(header) <= size && read_exactly(fd, &header, sizeof(header), offset)) {
		if (!chunk_header_is_valid(&header)) {
			offset = header_search(fd, offset + 1, size);
			continue;
		}
		if (offset + chunk_size(&header) > size)
			break;
		if (offset != scan.end)
			scan.first_damage = MIN(scan.first_damage, scan.end);
		if (visit)
			visit(&header, offset, data);
		scan.end = offset += chunk_size(&header);
	}
	return scan;
}
