/* tracereport: what a trace says, ranked by what it cost. */
#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "cli/common/text.h"
#include "cli/report/changes.h"
#include "cli/report/checks.h"
#include "cli/report/diff.h"
#include "cli/report/html.h"
#include "cli/report/json.h"
#include "cli/report/live.h"
#include "cli/report/mpi_transport.h"
#include "cli/report/summary.h"
#include "core/report/scaling/scaling.h"
#include "core/trace/open.h"

static struct report *report_make_or_exit(const char *path, const struct request *request)
{
	struct transport *transport = request->settings.transport;
	struct tracerun_trace *trace = trace_open_together_or_exit(
		path, reading_flags(request),
		transport ? &(struct trace_readers){transport->index, transport->count, transport_share, transport}
			  : NULL);
	struct tracerun_error error;
	struct report *report;

	if (!filter_check(&request->filter, trace))
		exit(EXIT_TROUBLE);

	int result = report_make(&report, trace, &request->settings, &error);

	progress_show(1);
	if (result < 0) {
		say("%s", error.message);
		exit(EXIT_TROUBLE);
	}
	return report;
}

static void report_close(struct report *report)
{
	struct tracerun_trace *trace = report ? report->trace : NULL;

	report_free(report);
	if (trace)
		tracerun_close(trace);
}

/* The largest run's report, with the others beside it. Only the first process has anything to compare. */
static struct report *sizes_compare(const struct request *request, bool is_first)
{
	struct scaling *scaling = scaling_new();
	struct report *largest = NULL;
	uint64_t most = 0;
	const char *idle = NULL;

	for (guint i = 0; i < request->paths->len; i++) {
		struct report *report = report_make_or_exit(request->paths->pdata[i], request);
		uint64_t threads = is_first ? scaling_add(scaling, report) : 1;

		idle = threads ? idle : request->paths->pdata[i];
		report_close(threads >= most ? largest : report);
		largest = threads >= most ? report : largest;
		most = MAX(most, threads);
	}
	if (idle || (is_first && !scaling_report(scaling, largest))) {
		mpi_transport_close(request->settings.transport);
		if (idle)
			say("%s has no work to compare", idle);
		else
			say("--scaling needs runs of several sizes, and each of these has %s thread%s at work",
			    human_count(most).text, PLURAL(most, "s"));
		exit(EXIT_TROUBLE);
	}
	scaling_free(scaling);
	return largest;
}

static int report_once(const struct request *request, struct screen screen)
{
	struct report *base = request->base_path ? report_make_or_exit(request->base_path, request) : NULL;
	bool is_first = !request->settings.transport || request->settings.transport->index == 0;
	struct report *report = request->settings.scales ? sizes_compare(request, is_first)
							 : report_make_or_exit(request->path, request);

	mpi_transport_close(request->settings.transport);
	if (!is_first) {
		report_close(report);
		report_close(base);
		return EXIT_SUCCESS;
	}

	int status = checks_run(request->checks, report, base);
	g_autoptr(GArray) flames = request->html_path ? flames_collect(report, base) : NULL;

	if (request->settings.scales && !request->shown_sections && !request->html_path)
		scaling_isolate(report);
	if (base) {
		report_subtract(report, base);
		changes_find(report, base);
	}
	if (base && !request->html_path && !request->json)
		changes_drop_noise(report);
	if (request->html_path)
		status = report_write_html(request->html_path, report, base, flames) ? status : EXIT_TROUBLE;
	else if (request->json)
		report_print_json(stdout, report, request->rows);
	else
		report_print_text(&(struct text_style){screen, request->rows, request->settings.frames, report, base},
				  request->shown_sections || request->settings.scales);
	/* They are not freed: with many stacks, that takes a tenth of the time. */
	return status;
}

int main(int argc, char **argv)
{
	struct request request;
	struct screen screen = screen_of(stdout);

	request_parse(&request, argc, argv);
	if (request.html_path)
		output_watch_signals();
	if (request.colour != COLOUR_AUTO)
		screen.has_colour = request.colour == COLOUR_ALWAYS;

	bool has_work = request.live || mpi_transport_open(&request.settings.transport);

	if (!request.live)
		request.settings.progress = progress_show;

	int status = !has_work	    ? EXIT_SUCCESS
		     : request.live ? live_follow(&request, screen)
				    : report_once(&request, screen);

	request_clear(&request);
	return output_finish(status);
}
