#include "cli/launch/environment.h"

#include "cli/common/text.h"
#include "core/record/settings.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

char *preload_find(struct tracerun_error *error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self ?: "/");
	g_autofree char *path = g_canonicalize_filename("../lib/tracerun/" PRELOAD_NAME, directory);

	if (access(path, R_OK) < 0)
		fail(error, -errno, "%s: %s; tracerun's bin and lib directories must stay side by side", path,
		     g_strerror(errno));
	else if (strpbrk(path, ":;"))
		fail(error, -EINVAL, "%s: the loader cannot take a path with ':' or ';' in it; move tracerun", path);
	else
		return g_steal_pointer(&path);
	return NULL;
}

static char **list_prepend(char **environment, const char *name, const char *item)
{
	const char *rest = g_environ_getenv(environment, name);
	g_autofree char *list = g_strconcat(item, rest && *rest ? ":" : "", rest, NULL);

	return g_environ_setenv(environment, name, list, true);
}

/* Programs with ittnotify inside load the collector that this variable names. A user's own choice stands. */
static char **itt_collector_name(char **environment, const char *directory)
{
	static const char variable[] = VARIABLE_ITT_COLLECTOR, collector[] = ITT_COLLECTOR_NAME;
	const char *chosen = g_environ_getenv(environment, variable);
	g_autofree char *path = g_build_filename(directory, collector, NULL);

	if (chosen && *chosen && !g_str_has_suffix(chosen, collector))
		say("warning: %s names another collector, so ITT calls go there and are not in the trace", variable);
	return g_environ_setenv(environment, variable, path, false);
}

char **environment_for_program(const char *preload, const char *spool, uint32_t capture)
{
	char **environment = g_environ_setenv(g_get_environ(), VARIABLE_SPOOL, spool, true);
	g_autofree char *directory = g_path_get_dirname(preload);

	if (capture & CAPTURE_ITT)
		environment = itt_collector_name(environment, directory);
	if (!strchr(preload, ' '))
		return list_prepend(environment, "LD_PRELOAD", preload);
	/* LD_PRELOAD cannot hold a space, but LD_LIBRARY_PATH can, and the directory holds nothing else. */
	return list_prepend(list_prepend(environment, "LD_LIBRARY_PATH", directory), "LD_PRELOAD", PRELOAD_NAME);
}
