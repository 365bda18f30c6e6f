#include "tests/fuzz/common/input.h"

enum { PARTS = 3, THREADS = 4, CHOICES = 4, THEME_WIDTH = 24 };

struct builder {
	struct generator *generator;
	struct input *input;
	unsigned parts, ranks;
	uint64_t time;
	struct stream_writer *threads[THREADS];
	uint32_t ids[TRACERUN_FIELD_DURATION][CHOICES]; /* by kind: some that are defined */
};

static void part_furnish(struct builder *builder)
{
	static const char *const stacks[] = {"main", "main>work", "main>work>operator new", "start>work"};
	struct generator *generator = builder->generator;
	uint8_t choice = input_byte(builder->input);
	uint32_t first = GENERATE_PROCESS(generator, .pid = 10, .rank = builder->parts++, .ranks = builder->ranks,
					  .exited = choice & 1);
	uint32_t child = GENERATE_PROCESS(generator, .pid = 11, .forked_from = first, .fork_ns = choice);

	builder->time = 1;
	if (choice & 2)
		WRITE_DEFINITION(generator_definitions(generator), 1, anchor, 0, input_number(builder->input));
	generate_variable(generator, first, 1, "variable", 0);
	for (unsigned i = 0; i < CHOICES; i++) {
		uint8_t kind = input_byte(builder->input);
		uint32_t communicator = generate_communicator(generator, i, i % 2 ? 2 : builder->ranks ?: 1);

		builder->threads[i] = generate_thread(generator, i == THREADS - 1 ? child : first, 10 + i);
		builder->ids[TRACERUN_FIELD_THREAD][i] = generated_thread_id(builder->threads[i]);
		builder->ids[TRACERUN_FIELD_STRING][i] = i ? generate_string(generator, stacks[i]) : 0;
		builder->ids[TRACERUN_FIELD_STACK][i] = generate_stack(generator, stacks[i]);
		builder->ids[TRACERUN_FIELD_REGION][i] = generate_region(generator, stacks[i], kind % 5, kind / 5);
		builder->ids[TRACERUN_FIELD_COMMUNICATOR][i] = communicator;
		builder->ids[TRACERUN_FIELD_GROUP][i] = communicator - 1;
		builder->ids[TRACERUN_FIELD_WINDOW][i] = generate_id(generator);
		WRITE_DEFINITION(generator_definitions(generator), 1, window, builder->ids[TRACERUN_FIELD_WINDOW][i], i,
				 communicator);
	}
}

static void record_write(struct builder *builder, struct stream_writer *writer, unsigned type)
{
	char text[256];
	struct encoder *encoder = stream_writer_reserve(writer, builder->time, TRACERUN_MAX_FIELDS * sizeof(text));

	encoder->fields = varint_put(encoder->fields, type);
	for (const struct record_field *field = record_types[type].fields; field->name; field++) {
		uint64_t value = input_number(builder->input);

		if (field->wire[0] == 't') {
			text[input_copy(builder->input, text, value % sizeof(text))] = '\0';
			value = (uintptr_t)text;
		} else if (field->kind >= TRACERUN_FIELD_STRING && field->kind < TRACERUN_FIELD_DURATION &&
			   value < CHOICES) {
			value = builder->ids[field->kind][value];
		}
		encoder->fields = encode_field(encoder, encoder->fields, field->wire[0], &value);
	}
	encode_end(encoder, encoder->fields, builder->time);
}

/* Most records are of neighbouring types, since those are the ones that refer to each other. */
static unsigned type_pick(struct input *input, unsigned theme, uint8_t choice)
{
	unsigned type = choice < 0x90	? theme + choice % THEME_WIDTH
			: choice < 0xb8 ? TRACERUN_EVENT_enter + choice % 2
					: input_byte(input);

	while (!record_types[type % SCHEMA_TYPES].name)
		type++;
	return type % SCHEMA_TYPES;
}

void trace_build(struct generator *generator, struct input *input)
{
	struct builder builder = {generator, input, .ranks = input_byte(input) % (PARTS + 1)};
	unsigned theme = input_byte(input), thread = 0;

	part_furnish(&builder);
	while (input->at < input->end) {
		uint8_t choice = input_byte(input);

		if (choice < 0xd8) {
			unsigned type = type_pick(input, theme, choice);

			builder.time += input_number(input);
			record_write(&builder,
				     type < TRACERUN_EVENT_LIMIT ? builder.threads[thread]
								 : generator_definitions(generator),
				     type);
		} else if (choice < 0xf8) {
			thread = choice % THREADS;
		} else if (choice < 0xfa) {
			stream_writer_flush(builder.threads[thread]);
		} else if (choice < 0xfe) {
			theme = choice == 0xfa ? input_byte(input) : theme;
			builder.time += 1000000;
		} else if (builder.parts < PARTS) {
			generate_part(generator, "other");
			part_furnish(&builder);
		}
	}
}
