/* Any table as text. */
#pragma once

#include "cli/report/screen.h"
#include "core/analysis/analysis.h"

struct text_style {
	struct screen screen;
	unsigned rows;	 /* of a table; nested ones get fewer. 0 is the default. */
	unsigned frames; /* of a stack */
	const struct report *report, *base;
	bool is_flat; /* one line for each row */
};

/* Prints nothing for an empty table that has nothing to say. */
void table_print_text(const struct text_style *style, const struct table *table);
/* The same under another title, without nested tables. */
void table_print_rows(const struct text_style *style, const struct table *table, const char *title);
/* "3 KiB, was 2 KiB: +1 KiB (50%)", for an amount after a comparison. */
char *change_text(const struct row *row, unsigned column);
/* With its unit; a change has a sign too. */
struct quantity amount_text(enum unit unit, int64_t amount, bool is_change);
