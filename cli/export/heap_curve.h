/* Each process's live heap over time, from the same accounts as tracereport's. */
#pragma once

#include "cli/export/exporter.h"

/* Unless all is kept, each of this many stretches of the time gives only its highest, lowest and last value. */
enum { HEAP_CURVE_STRETCHES = 2000 };

/* A process's points come in time order. */
typedef void heap_point_handler(const struct tracerun_process *process, uint64_t time_ns, uint64_t bytes, void *data);
void heap_curve_follow(struct exporter *exporter, struct tracerun_replay *replay, heap_point_handler *handler,
		       void *data);
