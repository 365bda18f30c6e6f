#include "cli/export/earlier.h"

#include "cli/export/output.h"
#include "format/files.h"

#include <zlib.h>

enum { HEAD_BYTES = 256 << 10, SIGNATURE_REACH = 128 };

/* Folded stacks have no room for a signature: every line must be frames and a count. */
static bool is_folded(char *head, int size)
{
	char *end = memrchr(head, '\n', size);

	if (!end || memchr(head, 0, size) || (size < HEAD_BYTES && end != head + size - 1))
		return false;
	*end = 0;
	return (strchr(head, ';') || *head == '[') &&
	       !g_regex_match_simple("^(?![^\t\r\n]+ [0-9]+$)", head, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

bool earlier_file_is(const char *path)
{
	g_autofree char *head = g_malloc(HEAD_BYTES);
	gzFile file = gzopen(path, "r");
	int size = gzread(file, head, HEAD_BYTES);

	if (gzclose(file) != Z_OK || size < 0)
		return false;
	return !size || memmem(head, MIN(size, SIGNATURE_REACH), EXPORT_SIGNATURE, strlen(EXPORT_SIGNATURE)) ||
	       is_folded(head, size);
}

static bool names_match(const char *directory, const char *pattern)
{
	g_autoptr(GPtrArray) names = directory_list(directory);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

	for (guint i = 0; names && i < names->len; i++)
		if (!g_regex_match(regex, names->pdata[i], 0, NULL))
			return false;
	return names;
}

bool earlier_archive_is(const char *path)
{
	g_autofree char *events = g_build_filename(path, ARCHIVE_NAME, NULL);
	g_autofree char *anchor = g_strconcat(events, ".otf2", NULL);

	/* A killed export leaves its draft. */
	return names_match(path, "^\\.traceexport-") ||
	       (g_file_test(anchor, G_FILE_TEST_IS_REGULAR) && earlier_file_is(anchor) &&
		names_match(events, "^[0-9]+\\.(evt|def)$"));
}
