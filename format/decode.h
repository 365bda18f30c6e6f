/* Reads records back from a block's two columns, guided by the schema that the trace carries. */
#pragma once

#include "format/schema.h"
#include "format/varint.h"

/* Each column must be followed by this many readable bytes: lengths are checked once a record, not once a field. */
enum { DECODE_SLACK = (TRACERUN_MAX_FIELDS + 2) * VARINT_MAX };

struct decoder {
	const uint8_t *fields, *fields_end, *times, *times_end;
	uint64_t time;
	uint64_t bases[DELTA_BASES];
};

/* Returns the record's type, or 0 if the columns do not hold a whole, valid record; the decoder is then spoilt. */
ALWAYS_INLINE unsigned decode_record(struct decoder *decoder, const struct stored_schema *schema,
				     union tracerun_fields *out)
{
	uint64_t id, value;
	const uint8_t *in = varint_get(decoder->fields, &id);

	if (unlikely(id >= SCHEMA_TYPES || !schema->types[id].defined))
		return 0;

	const struct stored_type *type = &schema->types[id];

	for (unsigned i = 0; i < type->count; i++) {
		char wire = type->wire[i];

		in = varint_get(in, &value);
		if (wire == 'u') {
			out->values[i] = value;
		} else if (wire < 'a') {
			out->values[i] = decoder->bases[wire - '0'] += zigzag_unfold(value);
		} else if (wire == 's') {
			out->values[i] = zigzag_unfold(value);
		} else {
			if (value - 1 >= TEXT_LIMIT || decoder->fields_end - in < (ptrdiff_t)value || in[value - 1])
				return 0;
			out->texts[i] = (const char *)in;
			in += value;
		}
	}
	for (unsigned i = type->count; unlikely(i < type->known); i++)
		out->texts[i] = record_types[id].fields[i].wire[0] == 't' ? "" : NULL;
	decoder->fields = in;
	decoder->times = varint_get(decoder->times, &value);
	decoder->time += value;
	return likely(in <= decoder->fields_end && decoder->times <= decoder->times_end) ? id : 0;
}
