/* A report as text: what was traced, the findings, the tables if asked for, and what the trace missed. */
#pragma once

#include "cli/report/tables.h"

/* Without tables it fits one screen. */
void report_print_text(const struct text_style *style, bool with_tables);
/* For --live: the main findings, locks and heap places, in about `height` lines. */
void report_print_glance(const struct text_style *style, unsigned height);
