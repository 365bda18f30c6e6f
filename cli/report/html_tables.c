/* The tables, as layouts and rows of cells. Those that are only drawn have their texts by number. */
#include "cli/common/text.h"
#include "cli/report/html_data.h"

enum { ROWS_LIMIT = 2000, TOP_ROWS = 10, FIRST_ROWS = 50, FEWEST_ROWS = 3, NAMES_LIMIT = 4000 };
enum { DRAWN_ROWS_LIMIT = 16000, DRAWN_ROWS_MIN = 2100, DRAWN_STACKS_LIMIT = 20000 };

struct sending {
	bool is_drawn;
	unsigned rows;
};

static bool key_is_drawn(const char *key)
{
	return g_strv_contains((const char *const[]){"curve", "segments", "series", NULL}, key);
}

/* What text leaves out, the page leaves out too, unless it draws it, or a row can open to it or lead to its moment. */
static bool column_is_sent(const struct page *page, const struct layout *layout, const struct column *column,
			   bool is_drawn)
{
	if (!column_is_known(column, page->report->trace))
		return false;
	if (is_drawn || column->heading || key_is_drawn(column->key))
		return true;
	return column->unit == UNIT_STACK || column->unit == UNIT_MOMENT || column->unit == UNIT_ID ||
	       strcmp(column->key, "kind") == 0 || (layout->shape == SHAPE_RECORD && column->unit < UNIT_TEXT) ||
	       (column->nested && column->nested->shape == SHAPE_RECORD);
}

const char *page_unit(enum unit unit)
{
	static const char *const units[] = {
		[UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes",	 [UNIT_NS] = "ns",	[UNIT_MOMENT] = "moment",
		[UNIT_ID] = "id",	[UNIT_ADDRESS] = "text", [UNIT_FLAG] = "flag",	[UNIT_REAL] = "real",
		[UNIT_STACK] = "stack", [UNIT_TEXT] = "text",	 [UNIT_NAMES] = "text", [UNIT_TABLE] = "table"};

	return units[unit];
}

static const char *column_unit(const struct column *column)
{
	return column->flags & COLUMN_SHARE    ? "share"
	       : column->flags & COLUMN_FACTOR ? "factor"
					       : page_unit(column->unit);
}

static json_t *layout_json(const struct page *page, const struct layout *layout, bool is_drawn)
{
	json_t *columns = json_array();

	for (const struct column *column = layout->columns; column->key; column++) {
		if (!column_is_sent(page, layout, column, is_drawn))
			continue;
		json_array_append_new(
			columns,
			json_pack("{ss ss ss? sb sb sb sb sb sb so*}", "key", column->key, "unit", column_unit(column),
				  "heading", column->heading, "optional", column->flags & COLUMN_OPTIONAL, "plural",
				  column->flags & COLUMN_PLURAL, "place", column->flags & COLUMN_PLACE, "callers",
				  column->flags & COLUMN_CALLERS, "amount",
				  unit_is_amount(column->unit) && !(column->flags & COLUMN_KEY), "bar",
				  column->flags & COLUMN_BAR || (layout->shape == SHAPE_RANKED &&
								 column == &layout->columns[layout->sort_by]),
				  "nested",
				  column->nested
					  ? layout_json(page, column->nested, is_drawn || key_is_drawn(column->key))
					  : NULL));
	}
	return json_pack("{sb ss? so}", "record", layout->shape == SHAPE_RECORD, "ifEmpty", layout->if_empty, "columns",
			 columns);
}

static json_t *names_json(const GPtrArray *names)
{
	g_autoptr(GString) joined = g_string_new(NULL);

	for (guint i = 0; names && i < names->len; i++)
		g_string_append_printf(joined, "%s%s", i ? ", " : "", (char *)names->pdata[i]);
	return page_text(names ? joined->str : NULL, NAMES_LIMIT);
}

static json_t *table_json(struct page *page, const struct table *table, struct sending sending);

/* A picture needs all its rows, but the lesser ones can do without their stacks and tables. */
static bool is_lesser(const struct page *page, guint row)
{
	return row >= MAX(DRAWN_STACKS_LIMIT * page->detail * page->detail, FIRST_ROWS);
}

static json_int_t drawn_stack(struct page *page, const struct column *column, uint32_t stack, guint row)
{
	if (strcmp(column->key, "node") == 0)
		return page_node(page, &page->runs[0], stack);
	if (!is_lesser(page, row) || !stack || g_hash_table_contains(page->runs[0].stacks, GUINT_TO_POINTER(stack)))
		return page_stack(page, page->report->trace, stack);
	return LEFT_OUT;
}

static json_t *cell_json(struct page *page, const struct table *table, guint index, unsigned position,
			 struct sending inner)
{
	const struct row *row = table_at(table, index);
	const struct column *column = &table->layout->columns[position];
	const union cell cell = row->cells[position];

	switch (column->unit) {
	case UNIT_TABLE:
		if (inner.is_drawn && is_lesser(page, index))
			return json_array();
		inner.is_drawn |= key_is_drawn(column->key);
		return table_json(page, cell.table, inner);
	case UNIT_STACK:
		return json_integer(inner.is_drawn ? drawn_stack(page, column, cell.number, index)
						   : page_stack(page, row->trace, cell.number));
	case UNIT_TEXT:
		if (!inner.is_drawn)
			return page_name(page, cell.text);
		return strcmp(column->key, "bins") == 0 ? json_text(cell.text)
							: json_integer(page_shared_name(page, cell.text));
	case UNIT_NAMES:
		return names_json(cell.names);
	case UNIT_ADDRESS:
		return json_sprintf("0x%" G_GINT64_MODIFIER "x", cell.number);
	case UNIT_REAL:
		return json_real(cell.real) ?: json_null();
	default:
		return column->unit == UNIT_ID && cell.number < 0 ? json_null() : json_integer(cell.number);
	}
}

static guint rows_sent(const struct page *page, const struct table *table, struct sending sending)
{
	if (table->layout->is_optional && record_is_blank(table))
		return 0;
	if (table->layout->shape == SHAPE_SERIES)
		return table_length(table);
	return MIN(table_length(table),
		   sending.is_drawn ? MAX(page_limit(page, DRAWN_ROWS_LIMIT), DRAWN_ROWS_MIN) : sending.rows);
}

/* The rows. If some are left out, their number follows the last. The first rows have the longest nested tables. */
static json_t *table_json(struct page *page, const struct table *table, struct sending sending)
{
	json_t *rows = json_array();
	guint count = table ? rows_sent(page, table, sending) : 0;

	for (guint i = 0; i < count; i++) {
		const struct layout *layout = table->layout;
		struct sending inner = sending;
		json_t *cells = json_array();

		if (layout->shape != SHAPE_RECORD)
			inner.rows = MAX(i < TOP_ROWS	  ? sending.rows / 5
					 : i < FIRST_ROWS ? sending.rows / 50
							  : 0,
					 FEWEST_ROWS);
		for (unsigned j = 0; layout->columns[j].key; j++)
			if (column_is_sent(page, layout, &layout->columns[j], sending.is_drawn))
				json_array_append_new(cells, cell_json(page, table, i, j, inner));
		json_array_append_new(rows, cells);
	}
	if (count < table_length(table))
		json_array_append_new(rows, json_integer(table_length(table) - count));
	return rows;
}

json_t *page_tables(struct page *page)
{
	json_t *tables = json_array();
	const struct analysis *analysis;
	/* The last rows of a long table are worth least, so they go first. */
	unsigned rows = MAX((unsigned)(ROWS_LIMIT * page->detail * page->detail), FEWEST_ROWS);

	for (unsigned i = 0; (analysis = analysis_at(i)); i++) {
		for (const struct layout *const *each = analysis->layouts; each && *each; each++) {
			const struct layout *layout = *each;
			const struct table *table = report_table(page->report, layout->key);

			if (table && (layout->title || analysis->only_draws))
				json_array_append_new(
					tables,
					json_pack(
						"{ss ss ss? so so}", "section", section_name(analysis->section), "key",
						layout->key, "title", layout->title, "layout",
						layout_json(page, layout, analysis->only_draws), "table",
						table_json(page, table, (struct sending){analysis->only_draws, rows})));
		}
	}
	return tables;
}

static bool leads_to(const struct layout *layout, const struct layout *wanted)
{
	for (const struct column *column = layout->columns; layout != wanted && column->key; column++)
		if (column->unit == UNIT_TABLE && leads_to(column->nested, wanted))
			return true;
	return layout == wanted;
}

/* Puts the way from the table to the row first in `path`, if there is one. A record's one row has no number. */
static bool row_find(const struct table *table, const struct row *wanted, GString *path)
{
	for (guint i = 0; i < table_length(table); i++) {
		const struct row *row = table_at(table, i);
		const struct column *column = table->layout->columns;

		for (const union cell *cell = row->cells; row != wanted && column->key; column++, cell++)
			if (column->unit == UNIT_TABLE && column->heading && leads_to(column->nested, wanted->layout) &&
			    row_find(cell->table, wanted, path))
				break;
		if (!column->key)
			continue;
		if (row != wanted)
			g_string_prepend_c(g_string_prepend(path, column->key), '.');
		if (table->layout->shape != SHAPE_RECORD) {
			g_autofree char *number = g_strdup_printf(".%u", i);

			g_string_prepend(path, number);
		}
		return true;
	}
	return false;
}

char *page_row_path(const struct report *report, const struct row *row)
{
	for (guint i = 0; row && i < report->tables->len; i++) {
		const struct table *table = report->tables->pdata[i];
		g_autoptr(GString) path = g_string_new(NULL);

		if (table->layout->title && leads_to(table->layout, row->layout) && row_find(table, row, path))
			return g_strconcat(table->layout->key, path->str, NULL);
	}
	return NULL;
}
