/* A timeline as Perfetto's protobuf: one sequence of packets, with names, keys and stacks interned. */
#include "cli/export/timeline.h"

#include <libdeflate.h>
#include <perfetto.pb-c.h>

enum { BATCH_BYTES = 1 << 20, DEFLATE_LEVEL = 3 };
enum { STATE_CLEARED = 1, NEEDS_STATE };
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { UNIT_OF_BYTES = 3 };
/* The canvas numbers its tracks from 1. */
#define NOTES_TRACK (1ULL << 32)

#define MESSAGE(name, ...)                                                                                             \
	{                                                                                                              \
		PROTOBUF_C_MESSAGE_INIT(&perfetto__##name##__descriptor), __VA_ARGS__                                  \
	}

enum dictionary { CATEGORIES, NAMES, KEYS, TEXTS };

struct perfetto {
	struct exporter *exporter;
	GByteArray *batch;
	bool has_begun, is_large;
	struct libdeflate_compressor *compressor;
	GHashTable *ids[TEXTS]; /* keys by their text, and the others by their address */
	bool *has_text;		/* by the id of a stack's place, or of its frames */
	GString *text;
	GArray *annotations;
	GPtrArray *pointers; /* to those, as protobuf-c takes them */
	GStringChunk *values;
};

static void packet_pack(GByteArray *out, Perfetto__Packet *packet)
{
	Perfetto__Trace trace = MESSAGE(trace, .n_packets = 1, .packets = &packet);
	guint start = out->len;

	g_byte_array_set_size(out, start + perfetto__trace__get_packed_size(&trace));
	perfetto__trace__pack(&trace, out->data + start);
}

/* The first batch stays plain, so that any protobuf tool can show a small export, or the start of a large one. */
static void batch_flush(struct perfetto *perfetto)
{
	GByteArray *batch = perfetto->batch;

	if (perfetto->is_large && batch->len) {
		size_t room = libdeflate_zlib_compress_bound(perfetto->compressor, batch->len);
		g_autofree uint8_t *deflated = g_malloc(room);
		size_t size = libdeflate_zlib_compress(perfetto->compressor, batch->data, batch->len, deflated, room);

		packet_pack(g_byte_array_set_size(batch, 0),
			    &(Perfetto__Packet)MESSAGE(packet, .has_deflated = true, .deflated = {size, deflated}));
	}
	output_write(perfetto->exporter->output, batch->data, batch->len);
	g_byte_array_set_size(batch, 0);
	perfetto->is_large = true;
}

static void packet_write(struct perfetto *perfetto, Perfetto__Packet packet)
{
	packet.has_sequence = packet.has_flags = true;
	packet.sequence = 1;
	packet.flags = perfetto->has_begun ? NEEDS_STATE : STATE_CLEARED;
	perfetto->has_begun = true;
	packet_pack(perfetto->batch, &packet);
	if (perfetto->batch->len >= BATCH_BYTES)
		batch_flush(perfetto);
}

static void entry_write(struct perfetto *perfetto, enum dictionary dictionary, uint64_t id, const GString *text)
{
	Perfetto__Entry entry = MESSAGE(entry, .id = id, .text = text->str);
	Perfetto__Interned interned = PERFETTO__INTERNED__INIT;
	Perfetto__Entry **places[] = {&interned.category, &interned.name, &interned.key, &interned.text};

	*places[dictionary] = &entry;
	packet_write(perfetto, (Perfetto__Packet)MESSAGE(packet, .interned = &interned));
}

static uint64_t text_intern(struct perfetto *perfetto, enum dictionary dictionary, const char *text)
{
	GHashTable *ids = perfetto->ids[dictionary];
	uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(ids, text));

	if (!id) {
		g_autoptr(GString) safe = safe_append(g_string_new(NULL), text, strlen(text));

		id = g_hash_table_size(ids) + 1;
		g_hash_table_insert(ids, dictionary == KEYS ? g_strdup(text) : (char *)text, GSIZE_TO_POINTER(id));
		entry_write(perfetto, dictionary, id, safe);
	}
	return id;
}

static void stack_annotate(struct perfetto *perfetto, uint32_t stack, bool with_callers)
{
	Perfetto__Annotation annotation = MESSAGE(
		annotation, .key = text_intern(perfetto, KEYS, with_callers ? "stack" : "at"),
		.value_case = PERFETTO__ANNOTATION__VALUE_INTERNED_TEXT, .interned_text = 2ULL * stack + with_callers);

	if (!perfetto->has_text[annotation.interned_text])
		entry_write(perfetto, TEXTS, annotation.interned_text,
			    stack_text_append(g_string_truncate(perfetto->text, 0), perfetto->exporter, stack,
					      with_callers));
	perfetto->has_text[annotation.interned_text] = true;
	g_array_append_val(perfetto->annotations, annotation);
}

static void arg_annotate(struct perfetto *perfetto, const struct tracerun_arg *arg)
{
	GString *text = g_string_append_len(g_string_truncate(perfetto->text, 0), arg->key, arg->key_length);
	Perfetto__Annotation annotation = MESSAGE(
		annotation, .key = text_intern(perfetto, KEYS, text->len ? text->str : "_"), .number = arg->as.number);

	switch (arg->type) {
	case TRACERUN_ARG_STRING:
		safe_append(g_string_truncate(text, 0), arg->string, arg->string_length);
		annotation.text = g_string_chunk_insert(perfetto->values, text->str);
		annotation.value_case = PERFETTO__ANNOTATION__VALUE_TEXT;
		break;
	case TRACERUN_ARG_BOOLEAN:
		annotation.flag = arg->as.number != 0;
		annotation.value_case = PERFETTO__ANNOTATION__VALUE_FLAG;
		break;
	default:
		annotation.value_case = arg->type == TRACERUN_ARG_SIGNED    ? PERFETTO__ANNOTATION__VALUE_INTEGER
					: arg->type == TRACERUN_ARG_REAL    ? PERFETTO__ANNOTATION__VALUE_REAL
					: arg->type == TRACERUN_ARG_POINTER ? PERFETTO__ANNOTATION__VALUE_POINTER
									    : PERFETTO__ANNOTATION__VALUE_NUMBER;
	}
	g_array_append_val(perfetto->annotations, annotation);
}

static void event_annotate(struct perfetto *perfetto, Perfetto__Event *event, const struct slice *slice)
{
	GArray *annotations = g_array_set_size(perfetto->annotations, 0);
	struct tracerun_arg arg;

	g_string_chunk_clear(perfetto->values);
	if (slice->stack)
		stack_annotate(perfetto, slice->stack, false);
	if (slice->stack && slice->shows_callers)
		stack_annotate(perfetto, slice->stack, true);
	for (const char *args = slice->details ? slice->details->str : NULL; tracerun_arg_next(&args, &arg);)
		arg_annotate(perfetto, &arg);
	g_ptr_array_set_size(perfetto->pointers, annotations->len);
	for (guint i = 0; i < annotations->len; i++)
		perfetto->pointers->pdata[i] = &g_array_index(annotations, Perfetto__Annotation, i);
	event->n_annotations = annotations->len;
	event->annotations = (Perfetto__Annotation **)perfetto->pointers->pdata;
}

static void event_name(struct perfetto *perfetto, Perfetto__Event *event, const struct slice *slice)
{
	event->has_name = event->has_category = true;
	event->name = text_intern(perfetto, NAMES, slice->name);
	event->category = text_intern(perfetto, CATEGORIES, slice->category);
}

static void event_write(struct perfetto *perfetto, Perfetto__Event *event, uint64_t time_ns)
{
	packet_write(perfetto,
		     (Perfetto__Packet)MESSAGE(packet, .has_timestamp = true, .timestamp = time_ns, .event = event));
}

static void slice_begin(void *perfetto, const struct track *track, const struct slice *slice)
{
	Perfetto__Event event = MESSAGE(event, .type = TYPE_BEGIN, .track = track->id);

	event_name(perfetto, &event, slice);
	event_write(perfetto, &event, slice->begin_ns);
}

static void slice_end(void *perfetto, const struct track *track, const struct slice *slice)
{
	Perfetto__Event event = MESSAGE(event, .type = slice->is_instant ? TYPE_INSTANT : TYPE_END, .track = track->id,
					.has_flow = slice->arrow_out != 0, .flow = slice->arrow_out,
					.has_ending_flow = slice->arrow_in != 0, .ending_flow = slice->arrow_in);

	if (slice->is_instant)
		event_name(perfetto, &event, slice);
	event_annotate(perfetto, &event, slice);
	event_write(perfetto, &event, slice->end_ns);
}

static void value_write(void *perfetto, const struct track *track, uint64_t time_ns, double value)
{
	event_write(perfetto,
		    &(Perfetto__Event)MESSAGE(event, .type = TYPE_COUNTER, .track = track->id, .has_value = true,
					      .value = value),
		    time_ns);
}

static void track_write(void *perfetto, const struct track *track)
{
	Perfetto__Process process = MESSAGE(process, .pid = track->pid, .name = track->name);
	Perfetto__Thread thread = MESSAGE(thread, .pid = track->pid, .tid = track->tid, .name = track->name);
	Perfetto__Counter counter = MESSAGE(counter, .has_unit = track->kind == TRACK_BYTES, .unit = UNIT_OF_BYTES);
	Perfetto__Track descriptor = MESSAGE(track, .id = track->id);

	if (track->kind == TRACK_PROCESS) {
		descriptor.process = &process;
	} else if (track->kind == TRACK_THREAD) {
		descriptor.thread = &thread;
	} else {
		descriptor.name = track->name;
		descriptor.has_parent = track->parent != NULL;
		descriptor.parent = track->parent ? track->parent->id : 0;
		descriptor.counter = track->kind == TRACK_LANE ? NULL : &counter;
	}
	packet_write(perfetto, (Perfetto__Packet)MESSAGE(packet, .track = &descriptor));
}

static const struct track notes_track = {NOTES_TRACK, TRACK_LANE, NULL, "Notes from " EXPORT_WRITER};

static void *perfetto_open(struct exporter *exporter)
{
	struct perfetto *perfetto = g_new(struct perfetto, 1);

	*perfetto =
		(struct perfetto){.exporter = exporter,
				  .batch = g_byte_array_new(),
				  .compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL),
				  .ids = {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
					  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
				  .has_text = g_new0(bool, 2 * ((size_t)tracerun_header(exporter->trace)->stacks + 1)),
				  .text = g_string_new(NULL),
				  .annotations = g_array_new(false, false, sizeof(Perfetto__Annotation)),
				  .pointers = g_ptr_array_new(),
				  .values = g_string_chunk_new(256)};
	track_write(perfetto, &notes_track);
	return perfetto;
}

static void perfetto_close(void *state)
{
	struct perfetto *perfetto = state;
	const struct exporter *exporter = perfetto->exporter;

	for (guint i = 0; i < exporter->notes->len; i++)
		slice_end(
			perfetto, &notes_track,
			&(struct slice){exporter->notes->pdata[i], "note", exporter->from_ns, exporter->from_ns, true});
	batch_flush(perfetto);
	g_byte_array_unref(perfetto->batch);
	libdeflate_free_compressor(perfetto->compressor);
	for (size_t i = 0; i < G_N_ELEMENTS(perfetto->ids); i++)
		g_hash_table_unref(perfetto->ids[i]);
	g_free(perfetto->has_text);
	g_string_free(perfetto->text, true);
	g_array_unref(perfetto->annotations);
	g_ptr_array_unref(perfetto->pointers);
	g_string_chunk_free(perfetto->values);
	g_free(perfetto);
}

static int perfetto_write(struct exporter *exporter)
{
	static const struct painter painter = {perfetto_open, track_write, slice_begin,
					       slice_end,     value_write, perfetto_close};

	return timeline_write(exporter, &painter);
}

const struct export_format perfetto_format = {
	.name = "perfetto", .kind = EXPORT_TIMELINE, .is_binary = true, .write = perfetto_write};
