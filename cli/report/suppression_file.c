#include "cli/report/suppression_file.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

enum { FILE_LIMIT = 4 << 20 };

#define BLANKS "(?:\\s|\\xc2\\xa0)*"
#define BYTE_ORDER_MARK "(?:\\xef\\xbb\\xbf)?"

static char *lines_parse(GPtrArray *patterns, const char *path, const char *text)
{
	g_autoptr(GRegex) form =
		g_regex_new("^" BYTE_ORDER_MARK BLANKS "(?:#.*|leak" BLANKS ":" BLANKS "(.*?)" BLANKS "(?:\\s#.*)?|)$",
			    G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
	g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text, G_REGEX_RAW, 0);

	for (unsigned i = 0; lines[i]; i++) {
		g_autoptr(GMatchInfo) match = NULL;

		if (!g_regex_match(form, lines[i], 0, &match))
			return g_strdup_printf("%s:%u: '%.80s' is not leak:PATTERN or a # comment%s", path, i + 1,
					       lines[i], *lines[i] == '{' ? "; Valgrind's form is not read" : "");
		if (g_match_info_get_match_count(match) < 2)
			continue;

		g_autofree char *pattern = g_match_info_fetch(match, 1);

		if (!pattern[strspn(pattern, "^$")])
			return g_strdup_printf("%s:%u: leak: has no pattern; to suppress every leak, write leak:*",
					       path, i + 1);
		g_ptr_array_add(patterns, g_steal_pointer(&pattern));
	}
	return NULL;
}

char *suppressions_read(GPtrArray *patterns, const char *path)
{
	g_autoptr(GString) buffer = g_string_sized_new(FILE_LIMIT + 1);
	char *text = buffer->str;
	FILE *file = fopen(path, "r");
	size_t size = file ? fread(text, 1, FILE_LIMIT + 1, file) : 0;
	int error = !file || ferror(file) ? errno : 0;

	text[size] = 0;
	if (file)
		fclose(file);
	if (error)
		return g_strdup_printf("cannot read the suppressions in %s: %s", path, g_strerror(error));
	if (size > FILE_LIMIT)
		return g_strdup_printf("%s is over %d MiB, too large for a suppression file", path, FILE_LIMIT >> 20);
	if (strlen(text) < size)
		return g_strdup_printf("%s has zero bytes, as UTF-16 does; save it as UTF-8", path);
	return lines_parse(patterns, path, text);
}
