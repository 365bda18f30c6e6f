#include "cli/common/values.h"

#include "cli/common/text.h"

#include <inttypes.h>
#include <math.h>
#include <tracerun/args.h>

void real_append(GString *out, double value, bool json)
{
	static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (g_ascii_strtod(g_ascii_formatd(text, sizeof(text), formats[i], value), NULL) == value)
			break;
	g_string_append(out, json && !isfinite(value) ? "null" : text);
}

void color_append(GString *out, uint64_t color, bool json)
{
	g_string_append_printf(out, json ? "\"#%06" PRIx64 "\"" : "#%06" PRIx64, color);
}

void points_append(GString *out, const char *points, bool json)
{
	double x, y;

	g_string_append_c(out, '[');
	for (const char *comma = ""; tracerun_point_next(&points, &x, &y); comma = ",") {
		real_append(g_string_append(g_string_append(out, comma), json ? "[" : ""), x, json);
		real_append(g_string_append_c(out, json ? ',' : ':'), y, json);
		g_string_append(out, json ? "]" : "");
	}
	g_string_append_c(out, ']');
}

static void string_append(GString *out, const char *bytes, size_t length, bool json)
{
	g_autofree char *text = g_strndup(bytes, length);

	if (!json)
		return terminal_append_word(out, text);

	json_t *string = json_text(text);
	g_autofree char *quoted = json_dumps(string, JSON_STYLE);

	g_string_append(out, quoted);
	json_decref(string);
}

static void value_append(GString *out, const struct tracerun_arg *arg, bool json)
{
	switch (arg->type) {
	case TRACERUN_ARG_SIGNED:
		return g_string_append_printf(out, "%" PRId64, arg->as.integer);
	case TRACERUN_ARG_UNSIGNED:
		return g_string_append_printf(out, "%" PRIu64, arg->as.number);
	case TRACERUN_ARG_BOOLEAN:
		return (void)g_string_append(out, arg->as.number ? "true" : "false");
	case TRACERUN_ARG_POINTER:
		return g_string_append_printf(out, json ? "\"%p\"" : "%p", (void *)arg->as.number);
	case TRACERUN_ARG_REAL:
		return real_append(out, arg->as.real, json);
	case TRACERUN_ARG_STRING:
		return string_append(out, arg->string, arg->string_length, json);
	}
}

void args_append(GString *out, const char *args, bool json)
{
	struct tracerun_arg arg;

	if (!json && !*args)
		return;
	g_string_append(out, json ? ",\"args\":{" : " {");
	for (const char *gap = ""; tracerun_arg_next(&args, &arg); gap = json ? "," : " ") {
		string_append(g_string_append(out, gap), arg.key, arg.key_length, json);
		value_append(g_string_append_c(out, json ? ':' : '='), &arg, json);
	}
	g_string_append_c(out, '}');
}
