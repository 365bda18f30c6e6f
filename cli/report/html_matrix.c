/* The communication matrix, with neighbouring ranks in one cell when there are too many to draw. */
#include "cli/report/html_data.h"

enum { SIDE_LIMIT = 96 };

static const struct table *matrix_find(const struct report *report)
{
	for (guint i = 0; i < report->tables->len; i++) {
		const struct table *table = report->tables->pdata[i];
		int column = table->layout->shape == SHAPE_RECORD ? layout_find(table->layout, "matrix") : -1;

		if (column >= 0)
			return table_at(table, 0)->cells[column].table;
	}
	return report_table(report, "matrix");
}

json_t *page_matrix(const struct report *report)
{
	const struct table *table = matrix_find(report);

	if (!table_length(table))
		return NULL;

	int sender = layout_find(table->layout, "sender"), receiver = layout_find(table->layout, "receiver");
	int64_t ranks = 1;
	json_t *layers = json_array();

	for (guint i = 0; i < table_length(table); i++)
		ranks = MAX(ranks, MIN(MAX(row_get(table_at(table, i), sender), row_get(table_at(table, i), receiver)),
				       INT32_MAX) +
					   1);

	int64_t group = (ranks + SIDE_LIMIT - 1) / SIDE_LIMIT, side = (ranks + group - 1) / group;

	for (unsigned i = 0; table->layout->columns[i].key; i++) {
		const struct column *column = &table->layout->columns[i];

		if (!unit_is_amount(column->unit))
			continue;

		uint64_t *sums = g_new0(uint64_t, side * side);
		json_t *cells = json_array();

		for (guint j = 0; j < table_length(table); j++) {
			const struct row *row = table_at(table, j);
			uint64_t from = row_get(row, sender), to = row_get(row, receiver);

			if (from < (uint64_t)ranks && to < (uint64_t)ranks)
				sums[from / group * side + to / group] += row_get(row, i);
		}
		for (int64_t j = 0; j < side * side; j++)
			json_array_append_new(cells, json_integer((json_int_t)sums[j]));
		g_free(sums);
		json_array_append_new(layers, json_pack("{ss ss so}", "title", column->heading ?: column->key, "unit",
							page_unit(column->unit), "cells", cells));
	}
	return json_pack("{sI sI sI so}", "ranks", (json_int_t)ranks, "group", (json_int_t)group, "side",
			 (json_int_t)side, "layers", layers);
}
