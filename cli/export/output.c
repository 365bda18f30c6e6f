#include "cli/export/output.h"

#include "cli/export/earlier.h"
#include "format/error.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#define DRAFT_NAME ".traceexport-XXXXXX"

struct output {
	const char *name; /* as it was given */
	char *target;	  /* without symbolic links */
	char *draft;	  /* a file beside the target, or for an archive a directory inside it; or null */
	bool has_made_target;
	gzFile file; /* null for an archive */
	char *failure;
};

/* A signal waits for this, so it never meets an export that is half in place. */
static GMutex placing;
static struct output *unfinished;

static int entry_remove(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status, (void)type, (void)position;
	remove(path);
	return 0;
}

static void draft_remove(const struct output *output)
{
	if (output->draft)
		nftw(output->draft, entry_remove, 4, FTW_DEPTH | FTW_PHYS);
	if (output->has_made_target)
		rmdir(output->target);
}

static void *signal_await(void *signals)
{
	int number;

	sigwait(signals, &number);
	g_mutex_lock(&placing);
	if (unfinished)
		draft_remove(unfinished);
	pthread_sigmask(SIG_UNBLOCK, signals, NULL);
	raise(number);
	return NULL;
}

void output_watch_signals(void)
{
	static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
	static sigset_t signals;
	struct sigaction action;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, endings[i]);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	g_thread_unref(g_thread_new("signals", signal_await, &signals));
	signal(SIGXFSZ, SIG_IGN);
}

static struct output *output_new(const char *path)
{
	struct output *output = g_new0(struct output, 1);

	output->name = path ?: "the output";
	output->target = path ? realpath(path, NULL) ?: g_strdup(path) : NULL;
	return output;
}

/* Returns a file's descriptor, 0 for a directory, or -1. */
static int draft_make(struct output *output, const char *directory, bool is_directory)
{
	g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&placing);
	g_autofree char *draft = g_build_filename(directory, DRAFT_NAME, NULL);
	int result = is_directory ? -!g_mkdtemp(draft) : g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);

	if (result < 0)
		output_fail(output, g_strerror(errno));
	else
		output->draft = g_steal_pointer(&draft);
	unfinished = output;
	return result;
}

static bool is_stdout(const struct stat *file)
{
	struct stat status;

	return fstat(STDOUT_FILENO, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static int file_begin(struct output *output)
{
	struct stat status;
	bool exists = output->target && stat(output->target, &status) == 0;

	if (!output->target || (exists && is_stdout(&status)))
		return dup(STDOUT_FILENO);
	if (exists && !S_ISREG(status.st_mode))
		return open(output->target, O_WRONLY | O_CLOEXEC);
	if (exists && !earlier_file_is(output->target)) {
		output_fail(output, "it exists, and is not an earlier export; remove it, or choose another name");
		return -1;
	}

	g_autofree char *directory = g_path_get_dirname(output->target);
	int fd = draft_make(output, directory, false);

	if (fd >= 0 && exists)
		fchmod(fd, status.st_mode & ACCESSPERMS);
	return fd;
}

int output_open(struct output **out, const char *path, bool is_gzipped, struct tracerun_error *error)
{
	struct output *output = *out = output_new(path);
	int fd = file_begin(output);

	output->file = gzdopen(fd, is_gzipped || (path && g_str_has_suffix(path, ".gz")) ? "w3" : "wT");
	if (!output->file)
		output_fail(output, g_strerror(errno));
	else
		gzbuffer(output->file, 128 << 10);
	return output->failure ? output_close(output, 0, error) : 0;
}

int output_open_archive(struct output **out, const char *path, struct tracerun_error *error)
{
	g_assert(path);

	struct output *output = *out = output_new(path);

	output->has_made_target = mkdir(output->target, 0777) == 0;
	if (!output->has_made_target && errno != EEXIST)
		output_fail(output, g_strerror(errno));
	else if (!earlier_archive_is(output->target))
		output_fail(output, "it is neither an empty directory nor an earlier OTF2 export; choose another name");
	else
		draft_make(output, output->target, true);
	return output->failure ? output_close(output, 0, error) : 0;
}

const char *output_directory(const struct output *output)
{
	return output->draft;
}

void output_write(struct output *output, const void *bytes, size_t size)
{
	if (!output->failure && gzfwrite(bytes, 1, size, output->file) != size)
		output_fail(output, g_strerror(errno));
}

void output_fail(struct output *output, const char *reason)
{
	output->failure = output->failure ?: g_strdup(reason);
}

bool output_has_failed(const struct output *output)
{
	return output->failure;
}

/* The earlier archive moves into the draft, to go with it. If a step fails, those before it are undone. */
static void archive_place(struct output *output)
{
	static const char *const parts[] = {ARCHIVE_NAME ".otf2", ARCHIVE_NAME ".def", ARCHIVE_NAME};
	enum { PARTS = G_N_ELEMENTS(parts), STEPS = 2 * PARTS };
	char *from[STEPS], *to[STEPS];
	int step = 0;

	for (int i = 0; i < PARTS; i++) {
		from[i] = g_build_filename(output->target, parts[i], NULL);
		to[i] = g_strconcat(output->draft, "/earlier-", parts[i], NULL);
		from[STEPS - 1 - i] = g_build_filename(output->draft, parts[i], NULL);
		to[STEPS - 1 - i] = g_strdup(from[i]);
	}
	while (step < STEPS && (rename(from[step], to[step]) == 0 || (step < PARTS && errno == ENOENT)))
		step++;
	if (step < STEPS) {
		output_fail(output, g_strerror(errno));
		while (step--)
			rename(to[step], from[step]);
	}
	for (int i = 0; i < STEPS; i++) {
		g_free(from[i]);
		g_free(to[i]);
	}
}

int output_close(struct output *output, int result, struct tracerun_error *error)
{
	bool is_file = output->file;

	if (is_file && gzclose(output->file) != Z_OK)
		output_fail(output, g_strerror(errno));
	g_mutex_lock(&placing);
	if (result == 0 && !output->failure && output->draft) {
		if (!is_file)
			archive_place(output);
		else if (rename(output->draft, output->target) < 0)
			output_fail(output, g_strerror(errno));
	}
	draft_remove(output);
	unfinished = NULL;
	g_mutex_unlock(&placing);
	if (result == 0 && output->failure)
		result = fail(error, -EIO, "cannot write %s: %s", output->name, output->failure);
	g_free(output->failure);
	g_free(output->draft);
	g_free(output->target);
	g_free(output);
	return result;
}
