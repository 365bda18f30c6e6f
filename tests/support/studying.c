#include "tests/support/studying.h"

uint64_t tallies_sum(const struct study *study, const struct tracerun_trace *trace, size_t field, int rank,
		     enum pattern pattern, const char *region)
{
	uint64_t sum = 0;

	STUDY_EACH(study, tally, tally)
	{
		const struct tracerun_region *own = tracerun_region(trace, tally->region);

		if (tally->pattern == pattern &&
		    (rank < 0 || tracerun_thread(trace, tally->thread)->process->rank == rank) &&
		    (!region || (own && strcmp(own->name, region) == 0)))
			sum += ((const uint64_t *)tally)[field / sizeof(uint64_t)];
	}
	return sum;
}
