#include "cli/common/reading.h"
#include "cli/common/text.h"
#include "cli/report/json.h"
#include "cli/report/page.h"

#include <argp.h>

enum { OPTION_SECTION = 512 };

struct request {
	const char *path;
	unsigned sections;
	bool json;
};

static error_t option_parse(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == 'j')
		request->json = true;
	else if (key >= OPTION_SECTION && key < OPTION_SECTION + SECTION_COUNT)
		request->sections |= 1U << (key - OPTION_SECTION);
	else if (key == ARGP_KEY_ARG && !request->path)
		request->path = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

#define X(id, name, help) {name, OPTION_SECTION + SECTION_##id, NULL, 0, help, 0},
static const struct argp parser = {
	.options = (const struct argp_option[]){SECTIONS(X){"json", 'j', NULL, 0, "Print JSON", 0}, {0}},
	.parser = option_parse,
	.args_doc = "[TRACE]",
};

int main(int argc, char **argv)
{
	struct request request = {0};
	struct tracerun_error error;
	struct report *report;

	argp_program_version = "tracereport " TRACERUN_VERSION;
	argp_err_exit_status = EXIT_TROUBLE;
	argp_parse(&parser, argc, argv, 0, NULL, &request);

	struct tracerun_trace *trace = trace_open_or_exit(request.path);
	struct report_settings settings = {.sections = request.sections ?: ~0U};

	if (report_make(&report, trace, &settings, &error) < 0) {
		say("%s", error.message);
		return EXIT_TROUBLE;
	}
	if (request.json)
		report_print_json(stdout, report);
	else
		report_print_text(&(struct text_style){screen_of(stdout), .frames = 3, .report = report},
				  request.sections);
	report_free(report);
	tracerun_close(trace);
	return output_finish(EXIT_SUCCESS);
}
