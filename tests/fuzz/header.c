/* A part's header with a valid hash, arbitrary clocks and a changed schema, and records read by that schema. */
#include "tests/fuzz/common/input.h"
#include "tests/support/tamper.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GByteArray) schema = g_byte_array_new();
	struct input input = {data, data + size * 3 / 4};
	struct part_header header = {0};

	trace_build(generator, &(struct input){input.end, data + size});
	input_spoil(&input, g_byte_array_append(schema, (const guint8 *)schema_text, strlen(schema_text)));
	g_byte_array_append(schema, (const guint8 *)"", 1);
	header.clock = input_number(&input);
	header.capture = input_number(&input);
	input_copy(&input, &header.time_namespace, sizeof(header) - offsetof(struct part_header, time_namespace));
	tamper_header(generator_finish(generator), "0" PART_SUFFIX "/" FILE_HEADER, header, (const char *)schema->data);
	trace_exercise(generator_finish(generator));
	return 0;
}
