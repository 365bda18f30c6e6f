#include "core/report/table.h"
#include "core/base/numbers.h"

/* Most tables are nested and tiny, and an index would be larger than they are. */
enum { SEARCHED_ROWS_MAX = 8 };

unsigned layout_width(const struct layout *layout)
{
	unsigned width = 0;

	while (layout->columns[width].key)
		width++;
	return width;
}

int layout_find(const struct layout *layout, const char *key)
{
	for (int i = 0; layout->columns[i].key; i++)
		if (strcmp(layout->columns[i].key, key) == 0)
			return i;
	return -1;
}

void row_free(void *data)
{
	struct row *row = data;

	if (!row)
		return;

	union cell *cell = row->cells;

	for (const struct column *column = row->layout->columns; column->key; column++, cell++) {
		if (column->unit == UNIT_TEXT)
			g_free(cell->text);
		else if (column->unit == UNIT_NAMES && cell->names)
			g_ptr_array_unref(cell->names);
		else if (column->unit == UNIT_TABLE)
			table_free(cell->table);
	}
	g_free(row->base);
	g_free(row);
}

struct table *table_new(const struct layout *layout, const struct tracerun_trace *trace)
{
	struct table *table = g_new(struct table, 1);

	*table = (struct table){.layout = layout, .trace = trace, .rows = g_ptr_array_new_with_free_func(row_free)};
	if (layout->shape == SHAPE_RECORD)
		table_row(table, 0);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	g_ptr_array_unref(table->rows);
	g_clear_pointer(&table->index, g_hash_table_unref);
	g_free(table);
}

GPtrArray *table_steal(struct table *table)
{
	GPtrArray *rows = table->rows;

	g_ptr_array_set_free_func(rows, NULL);
	g_clear_pointer(&table->index, g_hash_table_unref);
	table->is_searched = false;
	table->rows = g_ptr_array_new_with_free_func(row_free);
	return rows;
}

static guint key_hash(const void *key)
{
	return (uintptr_t)key * GOLDEN_64 >> 32;
}

static void index_make(struct table *table)
{
	table->index = g_hash_table_new(key_hash, NULL);
	for (guint i = 0; table->is_searched && i < table->rows->len; i++)
		g_hash_table_insert(table->index, GSIZE_TO_POINTER(table_at(table, i)->key), table_at(table, i));
	table->is_searched = false;
}

static struct row *row_new(struct table *table)
{
	struct row *row = g_malloc0(sizeof(*row) + layout_width(table->layout) * sizeof(union cell));

	row->layout = table->layout;
	row->trace = table->trace;
	g_ptr_array_add(table->rows, row);
	return row;
}

struct row *table_append(struct table *table)
{
	if (table->is_searched)
		index_make(table);
	return row_new(table);
}

struct row *table_find(const struct table *table, uint64_t key)
{
	for (guint i = 0; table && table->is_searched && i < table->rows->len; i++)
		if (table_at(table, i)->key == key)
			return table_at(table, i);
	return table && table->index ? g_hash_table_lookup(table->index, GSIZE_TO_POINTER(key)) : NULL;
}

struct row *table_row(struct table *table, uint64_t key)
{
	struct row *row = table_find(table, key);

	if (row)
		return row;
	table->is_searched |= !table->index && !table->rows->len;
	if (!table->index && (!table->is_searched || table->rows->len == SEARCHED_ROWS_MAX))
		index_make(table);
	row = row_new(table);
	row->key = key;
	if (table->index)
		g_hash_table_insert(table->index, GSIZE_TO_POINTER(key), row);
	return row;
}

void row_set_text(struct row *row, unsigned column, const char *text)
{
	char *copy = g_strdup(text);

	g_free(row->cells[column].text);
	row->cells[column].text = copy;
}

void row_add_name(struct row *row, unsigned column, const char *name)
{
	row->cells[column].names = row->cells[column].names ?: g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(row->cells[column].names, g_strdup(name ?: ""));
}

struct table *row_table(struct row *row, unsigned column)
{
	if (!row->cells[column].table)
		row->cells[column].table = table_new(row->layout->columns[column].nested, row->trace);
	return row->cells[column].table;
}

void row_lower(struct row *row, unsigned column, int64_t value)
{
	if (value && (!row_get(row, column) || value < row_get(row, column)))
		row_set(row, column, value);
}

void row_merge(struct row *row, const struct row *part)
{
	for (unsigned i = 0; row->layout->columns[i].key; i++) {
		const struct column *column = &row->layout->columns[i];
		union cell *cell = &row->cells[i], other = part->cells[i];

		if (column->flags & COLUMN_MAXIMUM)
			cell->number = MAX(cell->number, other.number);
		else if (unit_is_amount(column->unit))
			row_add(row, i, other.number);
		else if (column->unit < UNIT_TEXT)
			row_lower(row, i, other.number);
		else if (column->unit == UNIT_TEXT && !cell->text)
			row_set_text(row, i, other.text);
		for (guint j = 0; column->unit == UNIT_TABLE && j < table_length(other.table); j++)
			row_merge(table_row(row_table(row, i), table_at(other.table, j)->key),
				  table_at(other.table, j));
	}
}

static int row_order(const void *a, const void *b)
{
	uint64_t left = row_cost(*(struct row *const *)a), right = row_cost(*(struct row *const *)b);

	return ORDER(right, left);
}

void table_sort(struct table *table)
{
	if (!table)
		return;
	if (table->layout->shape == SHAPE_RANKED)
		g_ptr_array_sort(table->rows, row_order);
	for (unsigned column = 0; table->layout->columns[column].key; column++)
		for (guint i = 0; table->layout->columns[column].unit == UNIT_TABLE && i < table->rows->len; i++)
			table_sort(table_at(table, i)->cells[column].table);
}

bool record_is_blank(const struct table *table)
{
	const struct row *row = table_at(table, 0);

	for (unsigned i = 0; row->layout->columns[i].key; i++)
		if (row->layout->columns[i].unit == UNIT_TABLE ? table_length(row->cells[i].table)
							       : row_get(row, i) || (row->base && row->base[i]))
			return false;
	return true;
}
