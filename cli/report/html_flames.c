/* Flame graphs: a table's stacks merged by function, and cut to their heaviest nodes. */
#include "cli/report/html_data.h"

enum { NODES_LIMIT = 6000 };

static const struct source {
	const char *title, *table, *nested, *amount;
} sources[] = {
	{"Waiting", "wait_states", NULL, "wait_ns"},
	{"Waiting caused", "root_causes", NULL, "cost_ns"},
	{"Lock waits", "locks", "waiters", "wait_ns"},
	{"Lock waits caused", "locks", "holders", "caused_wait_ns"},
	{"Critical path", "critical_path", "sites", "time_ns"},
	{"Peak", "heap", "sites", "peak_bytes"},
	{"Leaks", "heap", "sites", "leaked_bytes"},
	{"Still held", "heap", "sites", "held_bytes"},
	{"Allocations", "heap", "sites", "allocations"},
	{"Bytes allocated", "heap", "sites", "allocated_bytes"},
	{"Temporaries", "heap", "sites", "temporary"},
};

/* The first is the root, and a node comes after its parent. */
struct node {
	uint64_t amount, heaviest;
	uint32_t parent, number;
	struct place place; /* the heaviest of the lines merged here */
};

/* Adds the rows' amounts to their stacks'. Returns the column, or null. */
static const struct column *amounts_add(uint64_t *amounts, const struct table *table, const char *nested,
					const char *key)
{
	int index = table ? layout_find(table->layout, nested ?: key) : -1;
	int stack = table ? layout_find(table->layout, "stack") : -1;
	const struct column *column = NULL;

	for (guint i = 0; index >= 0 && i < table_length(table); i++) {
		const struct row *row = table_at(table, i);

		if (nested) {
			column = amounts_add(amounts, row->cells[index].table, NULL, key) ?: column;
		} else if (stack >= 0 && row_get(row, index) > 0) {
			amounts[row_get(row, stack)] += row_get(row, index);
			column = &table->layout->columns[index];
		}
	}
	return column;
}

static uint64_t function_key(struct places *places, const struct tracerun_site *site, struct place place)
{
	const char *function = site->frames[place.frame].function;

	return function ? g_str_hash(function) | (uint64_t)strlen(function) << 32
			: (uintptr_t)place_text(places, place);
}

static GArray *nodes_merge(const struct report *report, uint64_t *amounts)
{
	uint32_t count = tracerun_header(report->trace)->stacks;
	uint32_t *node_of_stack = g_new0(uint32_t, (size_t)count + 1);
	g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
	GArray *nodes = g_array_new(false, false, sizeof(struct node));

	for (uint32_t stack = count; stack; stack--)
		amounts[tracerun_stack_caller(report->trace, stack)] += amounts[stack];
	g_array_append_vals(nodes, &(struct node){.amount = amounts[0]}, 1);
	for (uint32_t stack = 1; stack <= count; stack++) {
		const struct tracerun_site *site =
			amounts[stack] ? place_site(report->trace, (struct place){stack, 0}) : NULL;
		uint32_t at = node_of_stack[tracerun_stack_caller(report->trace, stack)];

		for (uint32_t frame = site ? site->frame_count : 0; frame--;) {
			struct place place = {stack, frame};

			/* In a stripped program, one frame without a name comes before these. */
			if (!g_array_index(nodes, struct node, at).parent &&
			    frame_starts_threads(&site->frames[frame])) {
				g_array_index(nodes, struct node, at).amount -= at ? amounts[stack] : 0;
				at = 0;
				continue;
			}

			void *key =
				GSIZE_TO_POINTER(hash_mix(hash_mix(1, at), function_key(report->places, site, place)));
			uint32_t child = GPOINTER_TO_UINT(g_hash_table_lookup(children, key));

			if (!child) {
				g_hash_table_insert(children, key, GUINT_TO_POINTER(child = nodes->len));
				g_array_append_vals(nodes, &(struct node){.parent = at}, 1);
			}

			struct node *node = &g_array_index(nodes, struct node, at = child);

			node->amount += amounts[stack];
			if (amounts[stack] > node->heaviest) {
				node->heaviest = amounts[stack];
				node->place = place;
			}
		}
		node_of_stack[stack] = at;
	}
	g_free(node_of_stack);
	return nodes;
}

static int amount_order(const void *a, const void *b)
{
	return (*(const uint64_t *)a < *(const uint64_t *)b) - (*(const uint64_t *)a > *(const uint64_t *)b);
}

/* No more than `limit` nodes are above it. */
static uint64_t amount_floor(const GArray *nodes, unsigned limit)
{
	if (nodes->len <= limit)
		return 0;

	uint64_t *amounts = g_new(uint64_t, nodes->len), floor;

	for (guint i = 0; i < nodes->len; i++)
		amounts[i] = g_array_index(nodes, struct node, i).amount;
	qsort(amounts, nodes->len, sizeof(*amounts), amount_order);
	floor = amounts[limit];
	g_free(amounts);
	return floor;
}

/* Three numbers for each node but the root: its parent, its frame and its amount. */
static json_t *nodes_json(struct page *page, GArray *nodes)
{
	uint64_t floor = amount_floor(nodes, page_limit(page, NODES_LIMIT));
	struct node *all = (struct node *)nodes->data;
	json_t *numbers = json_array();
	uint32_t kept = 0;

	for (struct node *node = all + 1; node < all + nodes->len; node++) {
		if (node->amount <= floor)
			continue;
		node->number = ++kept;
		json_array_append_new(numbers, json_integer(all[node->parent].number));
		json_array_append_new(numbers, json_integer(page_frame(page, node->place)));
		json_array_append_new(numbers, json_integer((json_int_t)node->amount));
	}
	return numbers;
}

static void flame_add(json_t *flames, struct page *page, const struct source *source, uint64_t *amounts)
{
	const struct column *column =
		amounts_add(amounts, report_table(page->report, source->table), source->nested, source->amount);
	g_autoptr(GArray) nodes = column ? nodes_merge(page->report, amounts) : NULL;

	if (nodes && nodes->len > 1)
		json_array_append_new(flames, json_pack("{ss ss sI so}", "title", source->title, "unit",
							page_unit(column->unit), "total", (json_int_t)amounts[0],
							"nodes", nodes_json(page, nodes)));
}

json_t *page_flames(struct page *page)
{
	json_t *flames = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
		uint64_t *amounts = g_new0(uint64_t, (size_t)tracerun_header(page->report->trace)->stacks + 1);

		flame_add(flames, page, &sources[i], amounts);
		g_free(amounts);
	}
	return flames;
}
