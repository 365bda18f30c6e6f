/* What users type: masks, sizes, times and the other settings, filters, --fail-if and suppression files. */
#include "cli/common/filter.h"
#include "cli/common/text.h"
#include "cli/report/checks.h"
#include "cli/report/suppression_file.h"
#include "core/record/settings.h"
#include "tests/fuzz/common/input.h"

static void settings_try(const char *text)
{
	struct settings settings = SETTINGS_DEFAULT;
	char problem[SETTING_PROBLEM_SIZE];

	for (const struct setting *setting = all_settings; setting->option; setting++)
		setting_apply(setting, text, &settings, problem);
}

static void filters_try(const char *text)
{
	for (const struct argp_option *option = filter_parser.options; option->name; option++) {
		g_autofree char *word = g_strdup_printf("--%s=%s", option->name, text);
		struct filter filter = {0};

		argp_parse(&filter_parser, 2, (char *[]){"fuzz", word, NULL}, ARGP_SILENT, NULL, &filter);
		filter_clear(&filter);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	g_autofree char *text = g_strndup((const char *)data + 1, MIN(size - 1, 200));
	g_autofree char *shown = terminal_text(text);
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) checks = checks_new();

	g_assert_true(g_utf8_validate(shown, -1, NULL) && !strpbrk(shown, "\033\r\n"));
	if (*data % 4 == 0)
		settings_try(text);
	else if (*data % 4 == 1)
		filters_try(text);
	else if (*data % 4 == 2)
		g_free(checks_parse(checks, text));
	else
		g_free(suppressions_read(patterns, scratch_file(data + 1, size - 1)));
	return 0;
}
