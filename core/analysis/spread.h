/* Percentiles of durations, to within 2%, in memory that follows their range and not their number. */
#pragma once

#include <stdint.h>

/* Zero is empty. */
struct spread {
	uint64_t count, least, most;
	uint32_t first, length;
	uint64_t *buckets; /* `length` of them, from number `first` on */
};

void spread_add(struct spread *spread, uint64_t value);
/* The least value that this share of the values do not exceed; 0 if there are none. */
uint64_t spread_percentile(const struct spread *spread, unsigned percent);
void spread_clear(struct spread *spread);
