#include "cli/common/units.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct quantity human_count(uint64_t count)
{
	struct quantity out;
	char digits[24], *end = out.text;
	int length = snprintf(digits, sizeof(digits), "%" G_GUINT64_FORMAT, count);

	for (int i = 0; i <= length; i++) {
		if (i && i < length && (length - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return out;
}

/* Three significant digits, in the largest of the units that keeps the number at 1 or more. */
static struct quantity scaled(double value, double step, const char *const *units)
{
	struct quantity out;
	bool is_whole = true;

	for (; value >= step - 0.5 && units[1]; units++) {
		value /= step;
		is_whole = false;
	}
	snprintf(out.text, sizeof(out.text), "%.*f %s",
		 is_whole || value >= 99.95 ? 0
		 : value >= 9.995	    ? 1
					    : 2,
		 value, *units);
	return out;
}

struct quantity human_bytes(uint64_t bytes)
{
	return scaled((double)bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

struct quantity human_time(uint64_t ns)
{
	return scaled((double)ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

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
