/* The same traces through every format of traceexport. */
#include "cli/export/exporter.h"
#include "tests/fuzz/common/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct export_format *const formats[] = {&perfetto_format, &chrome_format, &otf2_format,
							      &pprof_format, &folded_format};
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct tracerun_trace *trace;

	trace_build(generator, &(struct input){data, data + size});

	const char *path = generator_finish(generator);
	g_autofree char *out = g_build_filename(path, "export", NULL);
	const struct export_request request = {.format = formats[size % G_N_ELEMENTS(formats)],
					       .path = out,
					       .scope = *TRACERUN_OPTIONS(),
					       .keeps_all = size % 2};
	struct tracerun_error error;

	if (tracerun_open(&trace, path, NULL) == 0 && tracerun_init_processes(trace, NULL) == 0 &&
	    request.format->write)
		export_run(trace, &request, notes, &error);
	tracerun_close(trace);
	return 0;
}
