/* Any table as text. */
#pragma once

#include "cli/report/cells.h"

/* Prints nothing for an empty table that has nothing to say. */
void table_print_text(const struct text_style *style, const struct table *table);
/* The same under another title, without nested tables. */
void table_print_rows(const struct text_style *style, const struct table *table, const char *title);
