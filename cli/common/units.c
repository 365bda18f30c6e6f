#include "cli/common/units.h"

#include <glib.h>
#include <math.h>
#include <string.h>

bool amount_parse(const char *text, bool is_bytes, uint64_t *amount)
{
	g_autoptr(GRegex) grouping = g_regex_new("(?<=\\d)[,_'](?=\\d{3}(?!\\d))", G_REGEX_RAW, 0, NULL);
	g_autofree char *plain = g_regex_replace_literal(grouping, text, -1, 0, "", 0, NULL);

	if (is_bytes)
		return size_parse(plain, amount);

	char *unit;
	double number = g_ascii_strtod(plain, &unit);
	const char *prefixes = "kmg", *prefix = *g_strstrip(unit) ? strchr(prefixes, g_ascii_tolower(*unit)) : NULL;

	if (prefix)
		number *= pow(1000, (double)(prefix - prefixes + 1));
	if (unit == plain || unit[prefix != NULL] || !(number >= 0 && number < 0x1p63))
		return false;
	*amount = llround(number);
	return true;
}
