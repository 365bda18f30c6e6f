#include "core/record/create.h"

#include "core/record/clock.h"
#include "core/record/kernel.h"
#include "format/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/utsname.h>

int directory_open_own(int parent, const char *path)
{
	char name[PATH_MAX];
	size_t length = strlen(path);

	/* With a slash after it, a link would be followed. */
	while (length > 1 && path[length - 1] == '/')
		length--;
	snprintf(name, sizeof(name), "%.*s", (int)length, path);

	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode) ? -ELOOP
													   : -errno;
	/* Whoever owns the directory can swap the files in it. A sticky one, like /tmp, is safe if root's. */
	if (fstat(fd, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0))
		return fd;
	close(fd);
	return -EPERM;
}

/* Growing a file past RLIMIT_FSIZE would kill the process. */
static uint32_t spool_capacity(uint64_t size)
{
	uint64_t blocks = size ? size / BLOCK_SIZE : SPOOL_BLOCKS_MAX;
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur / BLOCK_SIZE < blocks)
		blocks = limit.rlim_cur / BLOCK_SIZE;
	return blocks < SPOOL_BLOCKS_MAX ? blocks : SPOOL_BLOCKS_MAX;
}

static int file_create(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	fchmod(fd, 0600); /* whatever the umask, children must be able to open it */
	return fd;
}

static int header_write(int part, const struct spool_control *control, const struct clock_anchor *start,
			const char *job)
{
	struct part_header header = {
		.clock = control->clock,
		.capture = control->settings.capture,
		.time_namespace = control->time_namespace,
		.start = *start,
		.writer = "tracerun " TRACERUN_VERSION,
	};
	struct utsname system;

	uname(&system);
	snprintf(header.host, sizeof(header.host), "%s", system.nodename);
	snprintf(header.system, sizeof(header.system), "%s %s %s", system.sysname, system.release, system.machine);
	snprintf(header.job, sizeof(header.job), "%s", job ? job : "");
	kernel_read_file("/proc/sys/kernel/random/boot_id", header.boot_id, sizeof(header.boot_id));
	part_header_seal(&header, schema_text);

	struct iovec pieces[] = {{&header, sizeof(header)}, {(void *)schema_text, strlen(schema_text) + 1}};
	int fd = file_create(part, FILE_UNFINISHED);

	if (fd < 0)
		return fd;
	errno = ENOSPC; /* what a short write means */

	bool written = writev(fd, pieces, 2) == (ssize_t)(pieces[0].iov_len + pieces[1].iov_len);
	int result = written && renameat(part, FILE_UNFINISHED, part, FILE_HEADER) == 0 ? 0 : -errno;

	close(fd);
	return result;
}

static int spool_fill(int fd, const struct spool_control *control)
{
	/* The header needs its disk space now: later a full disk would be a SIGBUS. */
	int error = posix_fallocate(fd, 0, BLOCK_SIZE);

	if (error)
		return -error;
	if (ftruncate(fd, (off_t)control->capacity * BLOCK_SIZE) < 0 || pwrite(fd, control, sizeof(*control), 0) < 0)
		return -errno;
	return 0;
}

int part_create(int part, const struct part_request *request)
{
	struct spool_control control = {
		.magic = SPOOL_MAGIC,
		.capacity = spool_capacity(request->spool_size),
		.settings = request->settings,
		.paused = request->settings.paused,
		.off = request->settings.paused ? CAPTURE_ALL : 0,
		.clock = clock_choose(),
		.pid_namespace = kernel_namespace(PID_NAMESPACE),
		.time_namespace = kernel_namespace(TIME_NAMESPACE),
		.blocks_used = 1,
	};

	if (control.capacity < SPOOL_BLOCKS_MIN)
		return -EFBIG;
	clock_adopt(&control);

	struct clock_anchor start = clock_anchor();
	const char *name = request->spool_path ? request->spool_path : FILE_SPOOL;
	int fd = file_create(part, name);

	if (fd < 0)
		return fd;
	control.realtime_lead_ns = (int64_t)(start.realtime_ns - start.monotonic_ns);

	int result = spool_fill(fd, &control);

	if (result == 0 && request->spool_path && symlinkat(name, part, FILE_SPOOL) < 0)
		result = -errno;
	if (result == 0)
		result = header_write(part, &control, &start, request->job);
	if (result == 0)
		return fd;
	close(fd);
	unlinkat(part, name, 0);
	unlinkat(part, FILE_SPOOL, 0);
	unlinkat(part, FILE_UNFINISHED, 0);
	return result;
}
