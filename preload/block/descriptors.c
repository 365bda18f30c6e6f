#include "preload/block/descriptors.h"

#include "core/record/kernel.h"
#include "format/stamp.h"
#include "preload/annotate/intern.h"
#include "preload/block/sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

enum { NAME_SIZE = 512 };

static struct descriptor first_page[DESCRIPTOR_PAGE];
struct descriptor *_Atomic descriptor_pages[DESCRIPTOR_PAGES];
_Atomic bool sockets_are_all_followed;

/* Its entry, known or not; null for want of memory. */
static struct descriptor *descriptor_entry(int fd)
{
	if (descriptor_peek(fd) || (unsigned)fd >= DESCRIPTOR_PAGE * DESCRIPTOR_PAGES)
		return descriptor_peek(fd);

	int error = errno;
	struct descriptor *page = fd < DESCRIPTOR_PAGE ? first_page : kernel_allocate(sizeof(first_page)), *none = NULL;

	if (page && !atomic_compare_exchange_strong(&descriptor_pages[fd / DESCRIPTOR_PAGE], &none, page) &&
	    page != first_page)
		kernel_free(page, sizeof(first_page));
	errno = error;
	return descriptor_peek(fd);
}

/* printf would take more stack than a signal handler may have. */
static __attribute__((noinline)) void path_read(int fd, char name[NAME_SIZE])
{
	char link[32];

	digits_put(stpcpy(link, "/proc/self/fd/"), fd, 10);

	long length = KERNEL(readlink, link, name, NAME_SIZE - 1);

	name[length < 0 ? 0 : length] = '\0';
}

static void pipe_describe(int fd, struct descriptor *descriptor, char name[NAME_SIZE])
{
	long access = KERNEL(open_flags, fd) & O_ACCMODE;

	descriptor->kind = TRACERUN_BLOCK_PIPE;
	descriptor->in = access == O_WRONLY ? 0 : descriptor->file;
	descriptor->out = access == O_RDONLY ? 0 : descriptor->file;
	/* Its number would make a row of each pipe. */
	if (*name != '/')
		stpcpy(name, "pipe");
}

/* These have no inode of their own, and names like "anon_inode:[eventfd]". */
static void anonymous_describe(int fd, struct descriptor *descriptor, char name[NAME_SIZE])
{
	const char *start = name + strlen("anon_inode:");
	size_t length = strcspn(start += *start == '[', "]");

	memmove(name, start, length);
	name[length] = '\0';
	descriptor->kind = TRACERUN_BLOCK_EVENT;
	if (strcmp(name, "eventfd") == 0)
		descriptor->in = descriptor->out = descriptor->counter ?: key_of(gate.process, fd);
	else if (strcmp(name, "signalfd") == 0)
		descriptor->in = TRACERUN_SIGNALS_KEY(gate.pid);
}

static __attribute__((noinline)) void describe(int fd, mode_t mode, struct descriptor *descriptor)
{
	char name[NAME_SIZE];

	if (S_ISSOCK(mode) && !capturing_transfers()) {
		long flags = KERNEL(open_flags, fd);

		descriptor->is_unfollowed = flags > 0 && flags & O_NONBLOCK;
	}
	if (S_ISSOCK(mode))
		socket_describe(fd, descriptor, name);
	else
		path_read(fd, name);
	if (S_ISFIFO(mode))
		pipe_describe(fd, descriptor, name);
	else if (strncmp(name, "anon_inode:", strlen("anon_inode:")) == 0)
		anonymous_describe(fd, descriptor, name);
	else if (S_ISCHR(mode))
		descriptor->kind = TRACERUN_BLOCK_DEVICE;
	descriptor->name = string_intern(*name ? name : NULL);
}

struct descriptor *descriptor_learn(int fd)
{
	struct descriptor *entry = descriptor_entry(fd);
	struct stat status;
	int error = errno;

	if (!entry || KERNEL(fstat, fd, "", &status) < 0 || fd < 0) {
		errno = error;
		return NULL;
	}

	struct descriptor found = {
		.kind = TRACERUN_BLOCK_FILE, .file = key_of(status.st_dev, status.st_ino), .counter = entry->counter};

	/* Most files never block, so their names can wait. */
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		describe(fd, status.st_mode, &found);
	/* An eventfd is never closed for its readers. */
	if (found.kind != TRACERUN_BLOCK_EVENT && capturing_transfers()) {
		if (found.out)
			EMIT(holding, found.out, 0);
		if (found.in)
			EMIT(holding, room_of(found.in), 0);
	}
	found.is_locked = entry->is_locked && entry->file == found.file;
	*entry = found;
	__atomic_store_n(&entry->process, gate.process, __ATOMIC_RELEASE);
	errno = error;
	return entry;
}

const struct descriptor *descriptor_named(int fd, bool checks)
{
	struct descriptor *descriptor = descriptor_of(fd);
	struct stat status;
	int error = errno;

	if (descriptor && checks && KERNEL(fstat, fd, "", &status) == 0 &&
	    key_of(status.st_dev, status.st_ino) != descriptor->file)
		descriptor = descriptor_learn(fd);
	if (descriptor && !descriptor->name && descriptor->kind == TRACERUN_BLOCK_FILE)
		describe(fd, S_IFREG, descriptor);
	errno = error;
	return descriptor;
}

void descriptor_forget(int fd)
{
	struct descriptor *descriptor = descriptor_peek(fd);

	if (descriptor && descriptor->process)
		descriptor->process = 0;
}

/* The mode is shared with every duplicate, and those are not known. */
void descriptor_mode_change(int fd, bool blocks)
{
	if (!capturing(CAPTURE_LIFE) || capturing_transfers() || sockets_are_all_followed)
		return;

	const struct descriptor *descriptor = blocks ? descriptor_of(fd) : descriptor_peek(fd);

	if (descriptor && descriptor->kind == TRACERUN_BLOCK_SOCKET && blocks)
		sockets_are_all_followed = true;
	else if (descriptor && descriptor->kind == TRACERUN_BLOCK_SOCKET && !descriptor->is_unfollowed)
		descriptor_forget(fd);
}

WRAP_AS(int, wrapped_ioctl, "ioctl", int fd, unsigned long request, void *argument)
{
	if ((unsigned)request != FIONBIO)
		return REAL(wrapped_ioctl)(fd, request, argument);

	int result = REAL(wrapped_ioctl)(fd, request, argument);

	if (result == 0)
		descriptor_mode_change(fd, !*(const int *)argument);
	return result;
}

void descriptor_close(int fd, const void *wrapper_frame)
{
	struct descriptor *descriptor = descriptor_peek(fd);

	if (!descriptor || !descriptor->process)
		return;

	bool has_peer = descriptor->kind != TRACERUN_BLOCK_EVENT && capturing_transfers();
	const uint64_t ended[] = {has_peer ? descriptor->out : 0, has_peer ? room_of(descriptor->in) : 0,
				  descriptor->is_locked ? descriptor->file : 0};
	uint32_t stack = 0;

	descriptor->process = descriptor->is_locked = false;
	for (size_t i = 0; i < sizeof(ended) / sizeof(ended[0]); i++)
		if (ended[i] && capturing(CAPTURE_BLOCK))
			EMIT(wake, ended[i], true, stack = stack ?: stack_capture(wrapper_frame, NULL));
}

/* Another thread can use the old descriptor up to the last moment. */
#define WRAP_CLOSING(name, closed)                                                                                     \
	WRAP_WORDS(name)                                                                                               \
	{                                                                                                              \
		int fd = (int)(closed);                                                                                \
		descriptor_close(fd, WRAPPER_FRAME);                                                                   \
		long result = REAL_WORDS(name);                                                                        \
		descriptor_forget(fd);                                                                                 \
		return result;                                                                                         \
	}

WRAP_CLOSING(close, a)
WRAP_CLOSING(mq_close, a)
WRAP_CLOSING(dup2, (int)a == (int)b ? -1 : b)
WRAP_CLOSING(dup3, b)
WRAP_CLOSING(closedir, a ? dirfd((DIR *)a) : -1)
WRAP_CLOSING(freopen, ((FILE *)c)->_fileno)
WRAP_CLOSING(freopen64, ((FILE *)c)->_fileno)

void descriptors_forget(unsigned first, unsigned last)
{
	for (unsigned page = first / DESCRIPTOR_PAGE; page < DESCRIPTOR_PAGES && page <= last / DESCRIPTOR_PAGE; page++)
		for (unsigned i = 0; descriptor_pages[page] && i < DESCRIPTOR_PAGE; i++)
			if (page * DESCRIPTOR_PAGE + i - first <= last - first)
				descriptor_forget((int)(page * DESCRIPTOR_PAGE + i));
}

WRAP_WORDS(close_range)
{
	descriptors_forget(a, b);
	return REAL_WORDS(close_range);
}

WRAP_WORDS(closefrom)
{
	descriptors_forget(a, UINT32_MAX);
	return REAL_WORDS(closefrom);
}

WRAP_WORDS(eventfd)
{
	long result = REAL_WORDS(eventfd);
	struct descriptor *entry = capturing(CAPTURE_LIFE) ? descriptor_entry((int)result) : NULL;

	if (entry) {
		entry->counter = key_of(gate.process, clock_now());
		entry->process = 0;
	}
	return result;
}

/* A program that never writes to its output still ends its reader's wait, by ending. */
void standard_descriptors_learn(void)
{
	struct stat status;

	for (int fd = 0; fd <= STDERR_FILENO && capturing_transfers(); fd++)
		if (KERNEL(fstat, fd, "", &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
			descriptor_learn(fd);
}
