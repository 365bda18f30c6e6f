#include "core/record/settings.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *spaces_skip(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* Not strtod, which follows the traced program's locale and accepts "inf" and "0x1p9". */
static const char *decimal_parse(const char *text, double *number)
{
	double scale = 1;

	for (*number = 0; isdigit((unsigned char)*text); text++)
		*number = *number * 10 + (*text - '0');
	if (*text == '.')
		for (text++; isdigit((unsigned char)*text); text++)
			*number += (*text - '0') * (scale /= 10);
	return text;
}

bool size_parse(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMGT";
	double number;

	text = spaces_skip(text);
	if (!isdigit((unsigned char)text[*text == '.']))
		return false;
	text = spaces_skip(decimal_parse(text, &number));

	const char *unit = *text ? strchr(units, *text & ~0x20) : NULL;

	if (unit) {
		number *= (double)(1ULL << (10 * (unit - units + 1)));
		text += strncasecmp(text + 1, "ib", 2) == 0 ? 2 : 1;
	}
	text += *text == 'b' || *text == 'B';
	if (*spaces_skip(text) || number >= 0x1p63)
		return false;
	*bytes = (uint64_t)number;
	return true;
}
