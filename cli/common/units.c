#include "cli/common/units.h"

#include "core/record/quantity.h"

#include <glib.h>
#include <math.h>
#include <string.h>

bool time_parse(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"", 1e9},	  {"s", 1e9}, {"sec", 1e9},  {"ms", 1e6}, {"us", 1e3},	{"µs", 1e3},
		     {"μs", 1e3}, {"ns", 1},  {"min", 60e9}, {"m", 60e9}, {"h", 3600e9}};
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	char *unit;
	double number = g_ascii_strtod(trimmed, &unit);

	for (size_t i = 0; i < G_N_ELEMENTS(units) && unit != trimmed; i++) {
		if (g_ascii_strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 && number >= 0 &&
		    number * units[i].ns < 0x1p63) {
			*ns = llround(number * units[i].ns);
			return true;
		}
	}
	return false;
}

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
