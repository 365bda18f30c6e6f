#include "core/analysis/spread.h"

#include <glib.h>

/* Each power of two has this many buckets. */
enum { STEP_BITS = 5, STEPS = 1 << STEP_BITS };

static uint32_t bucket_of(uint64_t value)
{
	unsigned shift = 63 - __builtin_clzll(value | STEPS) - STEP_BITS;

	return shift * STEPS + (value >> shift);
}

static uint64_t middle_of(uint32_t bucket)
{
	unsigned shift = MAX(bucket / STEPS, 1) - 1;

	return ((uint64_t)(bucket - shift * STEPS) << shift) + ((1ULL << shift) - 1) / 2;
}

static void spread_widen(struct spread *spread, uint32_t bucket)
{
	uint32_t first = spread->count ? MIN(spread->first, bucket) : bucket;
	uint32_t length = MAX(spread->first + spread->length, bucket + 1) - first;
	uint64_t *buckets = g_new0(uint64_t, length);

	for (uint32_t i = 0; i < spread->length; i++)
		buckets[spread->first - first + i] = spread->buckets[i];
	g_free(spread->buckets);
	spread->buckets = buckets;
	spread->first = first;
	spread->length = length;
}

void spread_add(struct spread *spread, uint64_t value)
{
	uint32_t bucket = bucket_of(value);

	if (bucket - spread->first >= spread->length)
		spread_widen(spread, bucket);
	spread->buckets[bucket - spread->first]++;
	spread->least = spread->count++ ? MIN(spread->least, value) : value;
	spread->most = MAX(spread->most, value);
}

uint64_t spread_percentile(const struct spread *spread, unsigned percent)
{
	uint64_t wanted = (spread->count * percent + 99) / 100, seen = 0;

	for (uint32_t i = 0; wanted < spread->count; i++) {
		seen += spread->buckets[i];
		if (seen >= wanted)
			return CLAMP(middle_of(spread->first + i), spread->least, spread->most);
	}
	return spread->most;
}

void spread_clear(struct spread *spread)
{
	g_free(spread->buckets);
	*spread = (struct spread){0};
}
