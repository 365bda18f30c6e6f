#include "cli/common/stack.h"

static void path_append(GString *out, const char *path, bool in_full)
{
	const char *slash = strrchr(path, '/');

	terminal_append(out, slash && !in_full ? slash + 1 : path);
}

void frame_append(GString *out, const struct tracerun_site *site, const struct tracerun_frame *frame, bool in_full)
{
	if (frame->function) {
		terminal_append(out, frame->function);
		g_string_append(out, " (");
	}
	if (frame->file) {
		path_append(out, frame->file, in_full);
		g_string_append_printf(out, ":%u", frame->line);
	} else {
		path_append(out, site->module ? site->module : "generated code at ", in_full);
		g_string_append_printf(out, "%s0x%" G_GINT64_MODIFIER "x", site->module ? "+" : "", site->offset);
	}
	if (frame->function)
		g_string_append_c(out, ')');
}

json_t *frame_json(const struct tracerun_site *site, const struct tracerun_frame *frame)
{
	return json_pack("{so so so so sI}", "function", json_text(frame->function), "file", json_text(frame->file),
			 "line", frame->line ? json_integer(frame->line) : json_null(), "module",
			 json_text(site->module), "offset", (json_int_t)site->offset);
}
