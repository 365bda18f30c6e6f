/*
 * The loop that every event of every reader goes through. Where a part has this build's schema, each type is decoded
 * by straight-line code that its row expands to; otherwise, and for texts, decode_record follows the stored schema.
 */
#include "format/read/lane.h"

static __attribute__((noinline)) unsigned record_interpret(struct decoder *decoder, const struct part *part,
							   union tracerun_fields *out)
{
	unsigned type = decode_record(decoder, part->schema, out);

	for (unsigned ids = part->schema->types[type].ids; ids; ids &= ids - 1) {
		unsigned i = __builtin_ctz(ids);

		out->values[i] = id_resolve(part, out->values[i], record_types[type].fields[i].kind);
	}
	return type;
}

#define WIRE_IS_NUMBER(wire) ((wire) == 'u' || (wire) == 's' || ((wire) >= '0' && (wire) < '0' + DELTA_BASES))

ALWAYS_INLINE uint64_t number_take(const uint8_t **in, uint64_t *bases, const struct part *part, char wire,
				   enum tracerun_field_kind kind)
{
	uint64_t value;

	*in = varint_get(*in, &value);
	if (wire != 'u')
		value = zigzag_unfold(value);
	if (wire >= '0' && wire < '0' + DELTA_BASES)
		value = bases[wire - '0'] += value;
	return kind >= TRACERUN_FIELD_STRING ? id_resolve(part, value, kind) : value;
}

#define F(kind, name) &&WIRE_IS_NUMBER(WIRE_##kind[0])
#define EVENT(id, name, fields) [id] = true fields,
static const bool has_only_numbers[SCHEMA_TYPES] = {
#include <tracerun/events.def>
};
#undef EVENT
#undef F

/* Returns where the record ends, or null if it is one to interpret. */
ALWAYS_INLINE const uint8_t *fields_take(const uint8_t *in, uint64_t *bases, const struct part *part,
					 struct tracerun_event *event)
{
	uint64_t type, *out = event->as.values;

	in = varint_get(in, &type);
	event->type = type;
	switch (type) {
#define F(kind, name) *out++ = number_take(&in, bases, part, WIRE_##kind[0], TRACERUN_FIELD_##kind);
#define EVENT(id, name, fields)                                                                                        \
	case id:                                                                                                       \
		if (!has_only_numbers[id])                                                                             \
			return NULL;                                                                                   \
		fields return in;
#include <tracerun/events.def> /* NOLINT(readability-duplicate-include): expanded anew */
#undef EVENT
#undef F
	default:
		return NULL;
	}
}

bool batch_decode(struct batch *batch, struct decoder *restrict decoder, const struct part *restrict part,
		  const bool *wanted)
{
	struct tracerun_event *restrict event = batch->events, *full = event + batch->room;
	uint32_t records = batch->records;

	for (; records && event < full; records--) {
		const uint8_t *in =
			likely(part->is_native) ? fields_take(decoder->fields, decoder->bases, part, event) : NULL;

		if (likely(in)) {
			uint64_t delta;

			decoder->fields = in;
			decoder->times = varint_get_evenly(decoder->times, &delta);
			decoder->time += delta;
			if (unlikely(in > decoder->fields_end || decoder->times > decoder->times_end))
				break;
		} else if (!(event->type = record_interpret(decoder, part, &event->as))) {
			break;
		}
		event->time_ns = decoder->time;
		event += wanted[event->type];
	}
	batch->count = event - batch->events;
	batch->records = records;
	return !records || event == full;
}
