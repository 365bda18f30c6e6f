/* What analyses fill. Every renderer, --diff and --fail-if work on any table, from its layout alone. */
#pragma once

#include "core/base/numbers.h"

#include <glib.h>
#include <stdint.h>
#include <tracerun/read.h>

enum unit {
	/* Amounts, which --diff subtracts */
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	/* Other numbers */
	UNIT_MOMENT, /* nanoseconds from the trace's start */
	UNIT_ID,     /* a pid, tid or rank; a negative one is null */
	UNIT_ADDRESS,
	UNIT_FLAG,
	UNIT_REAL, /* in the cell's `real` */
	UNIT_STACK,
	/* The rest */
	UNIT_TEXT,
	UNIT_NAMES, /* a list of texts */
	UNIT_TABLE,
};

enum column_flag {
	COLUMN_KEY = 1,	       /* with the other keys, tells which row of another run is the same row */
	COLUMN_OPTIONAL = 2,   /* text leaves it out where it is zero or null in every row shown */
	COLUMN_BAR = 4,	       /* text draws it too */
	COLUMN_PLACE = 8,      /* a stack that stands for all with the same place */
	COLUMN_CALLERS = 16,   /* a stack that stands for all that look the same, whose place the outer row has named */
	COLUMN_VIEW = 32,      /* a table that only regroups another's rows for people; JSON leaves it out */
	COLUMN_PLURAL = 64,    /* a table that text leaves out unless it has several rows */
	COLUMN_MAXIMUM = 128,  /* an amount that is the highest of its parts, not their sum */
	COLUMN_SHARE = 256,    /* a real that is a part of 1, which people read as a percentage */
	COLUMN_FACTOR = 512,   /* a real that text gives to two decimals */
	COLUMN_MINIMUM = 1024, /* an amount that is the lowest of its parts */
};

struct column {
	const char *key; /* in JSON and --fail-if */
	enum unit unit;
	const char *heading; /* in text; null leaves the column out. A nested table with "" has no headings at all. */
	unsigned flags;
	const struct layout *nested; /* for UNIT_TABLE */
	/* If it says no, the amount was not measured: JSON has null, and text leaves it out. May be null. */
	bool (*is_known)(const struct tracerun_trace *trace);
};

enum shape {
	SHAPE_RANKED, /* the highest `sort_by` first; ties keep their order. Text shows the top rows. */
	SHAPE_LIST,   /* in the order added. Text shows the first rows. */
	SHAPE_SERIES, /* in the order added. Text shows every row. */
	SHAPE_RECORD, /* one row, which is an object in JSON */
};

struct layout {
	const char *key, *title; /* a nested table has its column's key and heading instead */
	const char *if_empty;	 /* what text says in place of no rows; null to say nothing */
	enum shape shape;
	unsigned sort_by;
	const struct column *columns; /* ends with {0} */
	bool is_optional;	      /* a record that is null in JSON, and left out of text, while it is blank */
};
/* .columns = COLUMNS([NAME] = {"name", UNIT_TEXT, "lock", COLUMN_KEY}, ...), in order. Missing members are zero. */
#define COLUMNS(...) ((const struct column[]){__VA_ARGS__, {0}})
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

union cell {
	int64_t number;
	double real;
	char *text;
	GPtrArray *names;
	struct table *table; /* null is the same as empty */
};

struct row {
	const struct layout *layout;
	const struct tracerun_trace *trace; /* whose stacks these are */
	int64_t *base;			    /* after a comparison, when amounts are changes: the base's, by column */
	uint64_t key;			    /* table_row's */
	union cell cells[];
};

struct table {
	const struct layout *layout;
	const struct tracerun_trace *trace;
	GPtrArray *rows;
	GHashTable *index; /* for table_row */
	bool is_searched;  /* it needs none yet: table_row made all of its few rows */
};

struct table *table_new(const struct layout *layout, const struct tracerun_trace *trace);
void table_free(struct table *table);
/* Empties the table. The caller passes each row on, or to row_free. */
GPtrArray *table_steal(struct table *table);
void row_free(void *data);
/* A new row of zeros and nulls. Rows never move. */
struct row *table_append(struct table *table);
/* The row with this key, such as a stack, which is appended at first use. A record's one row is table_row(table, 0). */
struct row *table_row(struct table *table, uint64_t key);
/* The row that table_row made for this key, or null. */
struct row *table_find(const struct table *table, uint64_t key);
/* Keeps the lower of two numbers that are not 0. Unlike the first or the last, that does not depend on the order. */
void row_lower(struct row *row, unsigned column, int64_t value);
/* Adds the amounts of a row of the same layout, and of its nested tables by their keys. It lowers other numbers. */
void row_merge(struct row *row, const struct row *part);
/* Puts this table and those nested in it in their layouts' order. The report does it after the analyses. */
void table_sort(struct table *table);

static inline guint table_length(const struct table *table)
{
	return table ? table->rows->len : 0;
}

static inline struct row *table_at(const struct table *table, guint index)
{
	return table->rows->pdata[index];
}

static inline int64_t row_get(const struct row *row, unsigned column)
{
	return row->cells[column].number;
}

static inline void row_set(struct row *row, unsigned column, uint64_t number)
{
	row->cells[column].number = (int64_t)number;
}

static inline void row_add(struct row *row, unsigned column, uint64_t amount)
{
	row_set(row, column, (uint64_t)row_get(row, column) + amount);
}

/* These two copy the text, which may be any bytes. */
void row_set_text(struct row *row, unsigned column, const char *text);
void row_add_name(struct row *row, unsigned column, const char *name);
/* The nested table, which is made at first use. */
struct table *row_table(struct row *row, unsigned column);

/* Whether nothing has been set in a record. */
bool record_is_blank(const struct table *table);

unsigned layout_width(const struct layout *layout);
/* The column with this key, or -1. */
int layout_find(const struct layout *layout, const char *key);

static inline bool column_is_known(const struct column *column, const struct tracerun_trace *trace)
{
	return !column->is_known || column->is_known(trace);
}

static inline bool unit_is_amount(enum unit unit)
{
	return unit <= UNIT_NS;
}

/* What ranks it. A change ranks by its size, whichever way it went. */
static inline uint64_t row_cost(const struct row *row)
{
	return magnitude(row_get(row, row->layout->sort_by));
}
