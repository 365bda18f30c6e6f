/* The table of locks, for the findings that are read from it. */
#pragma once

#include "core/report/report.h"

/* Less waiting than this is not worth a sentence. */
#define WAIT_MIN_NS 10000000

enum {
	NAME,
	KIND,
	WAIT,
	HANDOFF,
	HOLD,
	ACQUISITIONS,
	CONTENDED,
	FAILED,
	INSTANCES,
	RETAKE,
	SHARED_ACQUISITIONS,
	SHARED_WAIT,
	MADE,
	HOLDERS,
	WAITERS,
	PERCENTILES
};
enum {
	HOLDER_CAUSED,
	HOLDER_RETAKE,
	HOLDER_COUNT,
	HOLDER_HOLD,
	HOLDER_LONGEST,
	HOLDER_SHARED,
	HOLDER_STACK,
	DURING,
	DURING_VIEW
};
enum { WAITER_WAIT, WAITER_COUNT, WAITER_LONGEST, WAITER_SHARED, WAITER_STACK };

/* The report's own sort leaves ties in this order. */
void table_sort_by(struct table *table, unsigned column);
/* Finishes its `during` tables, unless that has been done. */
void holder_settle(struct report *report, struct row *holder);
void lock_findings_add(struct report *report, struct table *table);
