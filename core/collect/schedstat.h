/* Looks at traced threads from outside: how long each has waited for a CPU, and where it sleeps if no wrapper knows. */
#pragma once

#include "core/collect/resident.h"

struct schedstat_watch {
	GHashTable *threads; /* by id; null at first */
	gint64 next_look;
	bool is_in_production;
};

/* `age_us` is how long the collector has been at work. */
void schedstat_sample(struct schedstat_watch *watch, const GArray *holders, gint64 age_us,
		      struct stream_writer *writer);
