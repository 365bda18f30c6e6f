#include "tests/support/scramble.h"

uint64_t scramble_number(GRand *random)
{
	uint64_t high = g_rand_int(random), number = high << 32 | g_rand_int(random);
	int shift = g_rand_int_range(random, 0, 65);

	return shift == 64 ? 0 : number >> shift;
}

static enum tracerun_event_type type_pick(GRand *random)
{
	for (;;) {
		enum tracerun_event_type type = g_rand_int_range(random, 1, TRACERUN_EVENT_LIMIT);

		if (tracerun_event_name(type))
			return type;
	}
}

/* Appends the value to `text`, and returns what to store for it. */
static uint64_t field_pick(struct generator *generator, GRand *random, const struct record_field *field, GString *text)
{
	static const char *const words[] = {"", "main", "main>work", "main>work>lock", "other>work"};
	static char long_text[TEXT_LIMIT];
	const char *word = words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))];

	if (field->wire[0] == 't' && g_rand_int_range(random, 0, 40) == 0)
		word = memset(long_text, 'x', sizeof(long_text) - 1);
	if (field->wire[0] == 't' || field->kind == TRACERUN_FIELD_STACK || field->kind == TRACERUN_FIELD_STRING) {
		g_string_append_printf(text, " '%s'", word);
		if (field->wire[0] == 't')
			return (uintptr_t)word;
		return (field->kind == TRACERUN_FIELD_STACK ? generate_stack : generate_string)(generator, word);
	}

	uint64_t number = field->kind < TRACERUN_FIELD_STRING ? scramble_number(random) : 0;

	g_string_append_printf(text, " %" G_GUINT64_FORMAT, number);
	return number;
}

static void event_write(struct generator *generator, GRand *random, struct stream_writer *thread,
			struct expected_event *event)
{
	const struct record_field *fields = record_types[event->type].fields;
	GString *text = g_string_new(NULL);
	uint64_t values[TRACERUN_MAX_FIELDS];
	size_t room = 0, count = 0;

	g_string_printf(text, "%" G_GUINT64_FORMAT " %d %s", event->time_ns, event->tid,
			tracerun_event_name(event->type));
	for (; fields[count].name; count++) {
		values[count] = field_pick(generator, random, &fields[count], text);
		room += text_room(fields[count].wire[0], &values[count]);
	}
	event->text = g_string_free(text, false);

	struct encoder *encoder = stream_writer_reserve(thread, event->time_ns, room);

	encoder->fields = varint_put(encoder->fields, event->type);
	for (size_t i = 0; i < count; i++)
		encoder->fields = encode_field(encoder, encoder->fields, fields[i].wire[0], &values[i]);
	encode_end(encoder, encoder->fields, event->time_ns);
}

static void thread_write(struct generator *generator, GRand *random, GArray *events, uint32_t process, int32_t tid)
{
	struct stream_writer *thread = generate_thread(generator, process, tid);
	int block_events = 1 << g_rand_int_range(random, 2, 14);

	for (guint i = 0; i < events->len; i++) {
		if (g_array_index(events, struct expected_event, i).tid != tid)
			continue;
		event_write(generator, random, thread, &g_array_index(events, struct expected_event, i));
		if (g_rand_int_range(random, 0, block_events) == 0)
			stream_writer_flush(thread);
	}
}

static void expected_clear(void *event)
{
	g_free(((struct expected_event *)event)->text);
}

GArray *scramble_trace(struct generator *generator, GRand *random, unsigned threads, unsigned count)
{
	GArray *events = g_array_new(false, false, sizeof(struct expected_event));
	struct expected_event event = {.tid = 100};

	g_array_set_clear_func(events, expected_clear);
	for (unsigned i = 0; i < count; i++) {
		/* Threads run in bursts, and the later ones begin late. */
		if (g_rand_int_range(random, 0, 4) == 0)
			event.tid =
				100 + g_rand_int_range(random, 0, (gint32)MIN(threads, 1 + 2ULL * threads * i / count));
		event.pid = 1 + event.tid % 4;
		event.time_ns += 1 + (scramble_number(random) >> 30);
		event.type = type_pick(random);
		g_array_append_val(events, event);
	}
	for (unsigned pid = 1; pid <= 4; pid++) {
		if (pid == 3)
			generate_part(generator, "other");

		uint32_t process = GENERATE_PROCESS(generator, .pid = pid, .exited = true);

		for (unsigned tid = 100 + pid - 1; tid < 100 + threads; tid += 4)
			thread_write(generator, random, events, process, (int32_t)tid);
	}
	return events;
}

char *event_describe(const struct tracerun_trace *trace, const struct tracerun_event *event)
{
	GString *text = g_string_new(NULL);
	unsigned i = 0;

	g_string_printf(text, "%" G_GUINT64_FORMAT " %d %s", event->time_ns, event->thread->tid,
			tracerun_event_name(event->type));
	for (const struct record_field *field = record_types[event->type].fields; field->name; field++, i++) {
		g_autofree char *stack =
			field->kind == TRACERUN_FIELD_STACK ? generated_stack_text(trace, event->as.values[i]) : NULL;

		if (field->kind == TRACERUN_FIELD_STRING)
			g_string_append_printf(text, " '%s'", tracerun_string(trace, event->as.values[i]));
		else if (stack || field->wire[0] == 't')
			g_string_append_printf(text, " '%s'", stack ?: event->as.texts[i]);
		else
			g_string_append_printf(text, " %" G_GUINT64_FORMAT, event->as.values[i]);
	}
	return g_string_free(text, false);
}
