/* Arbitrary events, definitions, symbols and index records, through the reader, the clocks and tracedump. */
#include "tests/fuzz/common/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(generator_t) generator = generator_new();

	trace_build(generator, &(struct input){data, data + size});
	trace_exercise(generator_finish(generator));
	return 0;
}
