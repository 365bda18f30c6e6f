/* The HTML report's size does not follow the trace's. */
#include "cli/report/html.h"
#include "tests/support/generate.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { THREADS = 400, WAITS = 10, PAGE_LIMIT = 5000000 };

/* Every character of these names takes six in the page. */
static uint32_t long_stack(struct generator *generator, unsigned number)
{
	g_autofree char *padding = g_strnfill(250, '<');
	g_autofree char *path = g_strdup_printf("main>outer%u%s>inner%u%s", number % 997, padding, number, padding);

	return generate_stack(generator, path);
}

static void many_threads_and_long_names_stay_under_five_megabytes(void **state)
{
	g_autoptr(generator_t) generator = generator_new();
	uint32_t process = GENERATE_PROCESS(generator, .pid = 1, .exited = true);
	struct report_settings settings = {.sections = ~0U, .draws = true, .frames = 3};
	g_autofree char *path = NULL, *page = NULL;
	struct report *report;
	size_t size;

	(void)state;
	for (unsigned tid = 1; tid <= THREADS; tid++) {
		struct stream_writer *thread = generate_thread(generator, process, tid);

		for (uint64_t i = 0; i < WAITS; i++) {
			uint64_t number = tid * WAITS + i, stack = long_stack(generator, number),
				 time = 10000 * i + tid;

			WRITE_EVENT(thread, time, lock_wait, .lock = 8 * number, .stack = stack);
			WRITE_EVENT(thread, time + number / 3, lock_acquire, .lock = 8 * number, .stack = stack);
			WRITE_EVENT(thread, time + 5000, alloc, .address = number << 32, .size = number,
				    .stack = stack);
			WRITE_EVENT(thread, time + 5001, lock_release, .lock = 8 * number);
		}
	}
	assert_int_equal(report_make(&report, generator_open(generator), &settings, NULL), 0);
	g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
	assert_true(report_write_html(path, report));
	assert_true(g_file_get_contents(path, &page, &size, NULL));
	g_unlink(path);
	report_free(report);
	assert_in_range(size, PAGE_LIMIT / 10, PAGE_LIMIT);
	assert_non_null(strstr(page, "[\"inner4009"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(many_threads_and_long_names_stay_under_five_megabytes)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
