/* Any table as text. */
#pragma once

#include "cli/report/screen.h"
#include "core/analysis/analysis.h"

struct text_style {
	struct screen screen;
	unsigned rows;	 /* of a table; nested ones get fewer. 0 is the default. */
	unsigned frames; /* of a stack */
	const struct report *report, *base;
};

/* Prints nothing for an empty table that has nothing to say. */
void table_print_text(const struct text_style *style, const struct table *table);
/* With its unit; a change has a sign too. */
struct quantity amount_text(enum unit unit, int64_t amount, bool is_change);
