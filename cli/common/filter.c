#include "cli/common/filter.h"

#include "cli/common/text.h"
#include "cli/common/units.h"

#include <fnmatch.h>

#define SEPARATORS ",;+| \t\r\n"

enum { OPTION_PID = 0x1000, OPTION_TID, OPTION_RANK, OPTION_FROM, OPTION_TO };

struct range {
	guint64 first, last;
};

static void value_refuse(struct argp_state *state, const char *option, const char *takes, const char *value)
{
	g_autofree char *safe = terminal_text(value);

	argp_error(state, "--%s takes %s; not '%s'", option, takes, safe);
}

static void unknown_event_fail(struct argp_state *state, const char *name)
{
	g_autoptr(GString) choices = g_string_new(NULL);
	g_autofree char *safe = terminal_text(name);

	for (unsigned type = 1; type < TRACERUN_EVENT_LIMIT; type++)
		if (tracerun_event_name(type))
			g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", tracerun_event_name(type));
	argp_error(state, "there is no event named '%s'; the events are: %s", safe, choices->str);
}

static void types_parse(struct argp_state *state, GArray **types, const char *list)
{
	g_autofree char *lower = g_strdelimit(g_ascii_strdown(list, -1), "-", '_');
	g_auto(GStrv) patterns = g_strsplit_set(lower, SEPARATORS, -1);

	*types = *types ?: g_array_new(true, true, sizeof(enum tracerun_event_type));
	for (char **pattern = patterns; *pattern; pattern++) {
		guint before = (*types)->len;

		for (enum tracerun_event_type type = 1; type < TRACERUN_EVENT_LIMIT; type++)
			if (tracerun_event_name(type) && fnmatch(*pattern, tracerun_event_name(type), 0) == 0)
				g_array_append_val(*types, type);
		if (**pattern && (*types)->len == before)
			unknown_event_fail(state, *pattern);
	}
	if (!(*types)->len)
		unknown_event_fail(state, list);
}

static void ranges_parse(struct argp_state *state, GArray **ranges, const char *option, const char *list)
{
	g_autoptr(GRegex) dash = g_regex_new("\\s*(-|\\.\\.|\\xe2\\x80\\x93)\\s*", G_REGEX_RAW, 0, NULL);
	g_autofree char *tight = g_regex_replace_literal(dash, list, -1, 0, "-", 0, NULL);
	g_auto(GStrv) words = g_strsplit_set(tight ?: list, SEPARATORS, -1);
	bool is_valid = true;

	*ranges = *ranges ?: g_array_new(false, false, sizeof(struct range));
	for (char **word = words; *word && is_valid; word++) {
		g_auto(GStrv) ends = g_strsplit(*word, "-", 2);
		struct range range;

		if (!ends[0])
			continue;
		is_valid =
			g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT32, &range.first, NULL) &&
			g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, range.first, G_MAXINT32, &range.last, NULL);
		g_array_append_val(*ranges, range);
	}
	if (!is_valid || !(*ranges)->len)
		value_refuse(state, option, "numbers and ranges, such as 0,2-5", list);
}

static void moment_parse(struct argp_state *state, uint64_t *ns, const char *option, const char *text)
{
	if (!span_parse(text, ns))
		value_refuse(state, option, "a time from the trace's start, " TIME_EXAMPLES, text);
}

static error_t option_parse(int key, char *value, struct argp_state *state)
{
	struct filter *filter = state->input;

	switch (key) {
	case 'e':
		types_parse(state, &filter->types, value);
		return 0;
	case OPTION_PID:
		ranges_parse(state, &filter->pids, "pid", value);
		return 0;
	case OPTION_TID:
		ranges_parse(state, &filter->tids, "tid", value);
		return 0;
	case OPTION_RANK:
		ranges_parse(state, &filter->ranks, "rank", value);
		return 0;
	case OPTION_FROM:
		moment_parse(state, &filter->from_ns, "from", value);
		return 0;
	case OPTION_TO:
		moment_parse(state, &filter->to_ns, "to", value);
		filter->to_ns++; /* a time that was copied from a dump should include its event */
		return 0;
	case ARGP_KEY_END:
		if (filter->to_ns && filter->to_ns <= filter->from_ns)
			argp_error(state, "--to is before --from");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{"event", 'e', "LIST", 0, "Only these events, such as alloc,free or 'lock_*'", 0},
	{"pid", OPTION_PID, "LIST", 0, "Only these processes", 0},
	{"tid", OPTION_TID, "LIST", 0, "Only these threads", 0},
	{"rank", OPTION_RANK, "LIST", 0, "Only these MPI ranks, such as 0,2-5", 0},
	{"from", OPTION_FROM, "TIME", 0, "Nothing before TIME, " TIME_EXAMPLES, 0},
	{"to", OPTION_TO, "TIME", 0, "Nothing after TIME", 0},
	{0},
};

const struct argp filter_parser = {.options = options, .parser = option_parse},
		  filter_parser_without_event = {.options = options + 1, .parser = option_parse};

static bool ranges_hold(const GArray *ranges, int32_t number)
{
	for (guint i = 0; ranges && number >= 0 && i < ranges->len; i++)
		if (g_array_index(ranges, struct range, i).first <= (guint64)number &&
		    (guint64)number <= g_array_index(ranges, struct range, i).last)
			return true;
	return !ranges;
}

static bool thread_passes(const struct tracerun_thread *thread, void *data)
{
	const struct filter *filter = data;

	return ranges_hold(filter->pids, thread->process->pid) && ranges_hold(filter->tids, thread->tid) &&
	       ranges_hold(filter->ranks, thread->process->rank);
}

struct tracerun_options filter_options(struct filter *filter)
{
	return *TRACERUN_OPTIONS(.from_ns = filter->from_ns, .to_ns = filter->to_ns, .keep_thread = thread_passes,
				 .data = filter,
				 .types = filter->types ? (const enum tracerun_event_type *)filter->types->data : NULL);
}

bool filter_check(const struct filter *filter, const struct tracerun_trace *trace)
{
	const struct tracerun_header *header = tracerun_header(trace);
	bool keeps_any = !filter->pids && !filter->tids && !filter->ranks;

	for (uint32_t id = 1; !keeps_any && tracerun_thread(trace, id); id++)
		keeps_any = thread_passes(tracerun_thread(trace, id), (void *)filter);
	if (!keeps_any)
		say("no thread in %s passes the filters; tracedump --info lists them", header->path);
	else if (filter->from_ns > header->duration_ns)
		say("%s ends at %s, before --from", header->path, human_time(header->duration_ns).text);
	return keeps_any && filter->from_ns <= header->duration_ns;
}

void filter_clear(struct filter *filter)
{
	g_clear_pointer(&filter->types, g_array_unref);
	g_clear_pointer(&filter->pids, g_array_unref);
	g_clear_pointer(&filter->tids, g_array_unref);
	g_clear_pointer(&filter->ranks, g_array_unref);
}
