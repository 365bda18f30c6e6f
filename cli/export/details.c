#include "cli/export/details.h"

#include "cli/common/text.h"
#include "cli/common/values.h"
#include "format/pack.h"

static void number_append(GString *details, uint64_t number)
{
	char packed[PACKED_NUMBER_MAX];

	g_string_append_len(details, packed, pack_number(packed, number) - packed);
}

static void text_append(GString *details, const char *text)
{
	number_append(details, strlen(text));
	g_string_append(details, text);
}

GString *detail_add(GString *details, const char *key, enum tracerun_arg_type type, uint64_t number)
{
	text_append(g_string_append_c(details, type), key);
	number_append(details, type == TRACERUN_ARG_SIGNED ? zigzag_fold(number)
			       : type == TRACERUN_ARG_REAL ? __builtin_bswap64(number)
							   : number);
	return details;
}

GString *detail_add_text(GString *details, const char *key, const char *text)
{
	if (text) {
		text_append(g_string_append_c(details, TRACERUN_ARG_STRING), key);
		text_append(details, text);
	}
	return details;
}

GString *details_add_args(GString *details, const char *args)
{
	struct tracerun_arg arg;

	for (const char *start = args; tracerun_arg_next(&args, &arg); start = args)
		g_string_append_len(details, start, args - start);
	return details;
}

static const char *special_name(enum tracerun_field_kind kind, int64_t value)
{
	if (kind == TRACERUN_FIELD_INTEGER || value >= 0)
		return NULL;
	return value == TRACERUN_MPI_ANY ? "any" : value == TRACERUN_MPI_OUTSIDE ? "outside" : "none";
}

static GString *points_add(GString *details, const char *key, const char *points)
{
	g_autoptr(GString) text = g_string_new(NULL);

	points_append(text, points, false);
	return detail_add_text(details, key, text->str);
}

static GString *field_add(GString *details, const struct tracerun_trace *trace, const char *key,
			  enum tracerun_field_kind kind, uint64_t value)
{
	switch (kind) {
	case TRACERUN_FIELD_STACK:
	case TRACERUN_FIELD_COLOR:
		return details;
	case TRACERUN_FIELD_INTEGER:
	case TRACERUN_FIELD_RANK:
	case TRACERUN_FIELD_TAG:
		return special_name(kind, value) ? detail_add_text(details, key, special_name(kind, value))
						 : detail_add(details, key, TRACERUN_ARG_SIGNED, value);
	case TRACERUN_FIELD_FLAG:
		return detail_add(details, key, TRACERUN_ARG_BOOLEAN, value);
	case TRACERUN_FIELD_ADDRESS:
	case TRACERUN_FIELD_BLOCK:
	case TRACERUN_FIELD_OBJECT:
		return detail_add(details, key, TRACERUN_ARG_POINTER, value);
	case TRACERUN_FIELD_REAL:
		return detail_add(details, key, TRACERUN_ARG_REAL, value);
	case TRACERUN_FIELD_LINK:
		return value ? detail_add(details, key, TRACERUN_ARG_UNSIGNED, value) : details;
	case TRACERUN_FIELD_ERROR:
		return detail_add_text(details, key, value ? strerror((int)value) : NULL);
	case TRACERUN_FIELD_LOCK_KIND:
		return detail_add_text(details, key, tracerun_lock_kind_name(value));
	case TRACERUN_FIELD_OPERATION:
		return detail_add_text(details, key, tracerun_mpi_operation_name(value));
	case TRACERUN_FIELD_STRING:
		return detail_add_text(details, key, tracerun_string(trace, value));
	case TRACERUN_FIELD_REGION:
		return detail_add_text(details, key,
				       tracerun_region(trace, value) ? tracerun_region(trace, value)->name : NULL);
	case TRACERUN_FIELD_THREAD:
		return tracerun_thread(trace, value)
			       ? detail_add(details, key, TRACERUN_ARG_SIGNED, tracerun_thread(trace, value)->tid)
			       : details;
	default:
		return detail_add(details, key, TRACERUN_ARG_UNSIGNED, value);
	}
}

GString *details_add_event(GString *details, const struct tracerun_trace *trace, const struct tracerun_event *event)
{
	enum tracerun_field_kind kind;
	const char *key;

	for (unsigned i = 0; (key = tracerun_field(event->type, i, &kind)); i++) {
		if (kind == TRACERUN_FIELD_ARGS)
			details_add_args(details, event->as.texts[i]);
		else if (kind == TRACERUN_FIELD_POINTS)
			points_add(details, key, event->as.texts[i]);
		else if (kind == TRACERUN_FIELD_TEXT)
			detail_add_text(details, key, event->as.texts[i]);
		else if (strcmp(key, "name") != 0)
			field_add(details, trace, key, kind, event->as.values[i]);
	}
	return details;
}

uint32_t event_stack(const struct tracerun_event *event)
{
	enum tracerun_field_kind kind;

	for (unsigned i = 0; tracerun_field(event->type, i, &kind); i++)
		if (kind == TRACERUN_FIELD_STACK)
			return event->as.values[i];
	return 0;
}

GString *safe_append(GString *out, const char *bytes, size_t length)
{
	size_t plain = 0;

	while (plain < length && g_ascii_isprint(bytes[plain]))
		plain++;
	g_string_append_len(out, bytes, plain);
	if (plain < length) {
		g_autofree char *rest = g_strndup(bytes + plain, length - plain);

		terminal_append(out, rest);
	}
	return out;
}
