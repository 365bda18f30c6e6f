/* Quantities as people read and type them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that a call can stand among printf's arguments: human_bytes(size).text. */
struct quantity {
	char text[32];
};

struct quantity human_count(uint64_t count); /* 1,234,567 */
struct quantity human_bytes(uint64_t bytes); /* 1.18 MiB */
struct quantity human_time(uint64_t ns);     /* 1.23 ms */

#define TIME_EXAMPLES "such as 1.5 (seconds), 200ms or 30us"
bool time_parse(const char *text, uint64_t *ns);

#define PLURAL(count, ending) ((count) == 1 ? "" : (ending))
