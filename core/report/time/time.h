/* The tables of the threads' time, for the findings that are read from them. */
#pragma once

#include "core/model/thread_time.h"
#include "core/report/report.h"

#define NOTABLE_SHARE 0.05

enum { CPU_STACK, CPU_TIME, CPU_SAMPLES };
enum { WAIT, IN_KERNEL, COUNT, BYTES, FUNCTION, OBJECT, STACK, IS_FILE };
enum { ALL_WALL, ALL_FIRST_STATE, ALL_SAMPLES = ALL_FIRST_STATE + STATES, THREADS, FUNCTIONS, BLOCKING, CPU };

/* Its tables must be sorted. */
void time_findings_add(struct report *report, struct row *record);
