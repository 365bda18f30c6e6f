#include "cli/launch/options.h"

#include "cli/common/text.h"
#include "core/record/settings.h"
#include "format/capture.h"

#include <argp.h>

enum { OPTION_COLLECT = 256, OPTION_MAX_SIZE, OPTION_SPOOL_DIRECTORY, OPTION_DEBUGINFOD };

/* A value is checked once it is known whether the option or the variable gives it. */
struct setting {
	const char *source, *text;
};

struct parse {
	struct launch_options options;
	struct setting mask, max_size;
};

static const char *variable(const char *name)
{
	const char *value = g_getenv(name);

	return value && *value ? value : NULL;
}

static void settings_check(struct parse *parse, struct argp_state *state)
{
	struct launch_options *options = &parse->options;
	struct span bad;

	if (!options->command == !options->collect)
		argp_error(state, options->collect ? "--collect takes no program" : "name a program to trace");
	if (options->output && !*options->output)
		argp_error(state, "--output needs a directory's name");
	if (!capture_parse(parse->mask.text ?: "", &options->capture, &bad))
		argp_error(state, "%s: '%s' is not one of " CAPTURE_CHOICES, parse->mask.source,
			   terminal_text(g_strndup(bad.text, bad.length)));
	if (parse->max_size.text &&
	    (!size_parse(parse->max_size.text, &options->max_size) || options->max_size < MAX_SIZE_MIN))
		argp_error(state, "%s takes a size of at least 512K, " SIZE_EXAMPLES "; not '%s'",
			   parse->max_size.source, terminal_text(parse->max_size.text));
}

static error_t option_parse(int key, char *value, struct argp_state *state)
{
	struct parse *parse = state->input;
	struct launch_options *options = &parse->options;

	switch (key) {
	case 'o':
		options->output = value;
		return 0;
	case 'm':
		parse->mask = (struct setting){"--mask", value};
		return 0;
	case 'f':
		options->force = true;
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case OPTION_MAX_SIZE:
		parse->max_size = (struct setting){"--max-size", value};
		return 0;
	case OPTION_SPOOL_DIRECTORY:
		options->spool_directory = value;
		return 0;
	case OPTION_DEBUGINFOD:
		options->may_download = true;
		return 0;
	case OPTION_COLLECT:
		options->collect = value;
		return 0;
	case ARGP_KEY_ARG: /* the rest is the program's */
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		settings_check(parse, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{"output", 'o', "DIR", 0, "Write the trace to DIR, not to PROGRAM.ID.trace", 0},
			{"force", 'f', NULL, 0, "Replace an earlier trace in DIR", 0},
			{"mask", 'm', "LIST", 0,
			 "What to capture: " CAPTURE_CHOICES "; -name removes. The default is all", 0},
			{"max-size", OPTION_MAX_SIZE, "SIZE", 0,
			 "Stop recording before the trace passes SIZE, " SIZE_EXAMPLES, 0},
			{"spool-dir", OPTION_SPOOL_DIRECTORY, "DIR", 0,
			 "Keep the live buffers in DIR, such as a node-local disk", 0},
			{"debuginfod", OPTION_DEBUGINFOD, NULL, 0,
			 "Download missing debug information from DEBUGINFOD_URLS", 0},
			{"collect", OPTION_COLLECT, "DIR", 0, "Finish a trace whose launcher died or never ran", 0},
			{"quiet", 'q', NULL, 0, "Print no summary; warnings still print", 0},
			{0},
		},
	.parser = option_parse,
	.args_doc = "[--] PROGRAM [ARG...]\n--collect DIR",
	.doc = "Run PROGRAM and record its locks, heap, threads and MPI calls, with stacks.\v"
	       "tracerun ends as PROGRAM did. Its own failures are 125, 126 (cannot run) and 127 (not found).",
};

struct launch_options options_parse(int argc, char **argv)
{
	struct parse parse = {
		.options = {.output = variable(VARIABLE_OUTPUT), .spool_directory = variable(VARIABLE_SPOOL_DIRECTORY)},
		.mask = {VARIABLE_MASK, variable(VARIABLE_MASK)},
		.max_size = {VARIABLE_MAX_SIZE, variable(VARIABLE_MAX_SIZE)},
	};

	argp_program_version = "tracerun " TRACERUN_VERSION;
	argp_err_exit_status = EXIT_OWN_FAILURE;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &parse);
	return parse.options;
}
