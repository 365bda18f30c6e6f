/* A report as text: what was traced, the findings, the tables if asked for, and what the trace missed. */
#pragma once

#include "cli/report/tables.h"

/* Without tables it fits one screen. */
void report_print_text(const struct text_style *style, bool with_tables);
