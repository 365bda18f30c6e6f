#include "format/schema.h"

#include <glib.h>
#include <string.h>

#define F(kind, name) {#name, TRACERUN_FIELD_##kind, WIRE_##kind},
#define EVENT(id, name, fields) [id] = {#name, {fields{NULL, 0, NULL}}},
const struct record_type record_types[SCHEMA_TYPES] = {
#include "format/definitions.def"
#include <tracerun/events.def>
};
#undef EVENT
#undef F

static bool wire_is_known(char wire)
{
	return wire == 'u' || wire == 's' || wire == 't' || (wire >= '0' && wire < '0' + DELTA_BASES);
}

/* A line is "ID NAME WIRE:FIELD...". */
static bool line_parse(struct stored_schema *schema, const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", TRACERUN_MAX_FIELDS + 3);
	guint count = g_strv_length(words);
	guint64 id;

	if (count < 2 || count > TRACERUN_MAX_FIELDS + 2 ||
	    !g_ascii_string_to_unsigned(words[0], 10, 1, SCHEMA_TYPES - 1, &id, NULL) || schema->types[id].defined)
		return false;

	struct stored_type *type = &schema->types[id];
	const struct record_field *ours = record_types[id].fields;

	*type = (struct stored_type){.defined = true, .count = count - 2};
	while (ours[type->known].name)
		type->known++;
	for (unsigned i = 0; i < type->count; i++) {
		type->wire[i] = words[i + 2][0];
		if (!wire_is_known(type->wire[i]) || (i < type->known && type->wire[i] != ours[i].wire[0]))
			return false;
		if (i < type->known && ours[i].kind >= TRACERUN_FIELD_STRING)
			type->ids |= 1U << i;
	}
	return true;
}

bool schema_parse(struct stored_schema *schema, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", SCHEMA_TYPES + 1);

	*schema = (struct stored_schema){0};
	for (char **line = lines; *line; line++)
		if (**line && !line_parse(schema, *line))
			return false;
	return true;
}
