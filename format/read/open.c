/* Opening, initialising and closing a trace. */
#include "format/read/trace.h"

enum { DEFAULT_BUFFER_SIZE = 256 << 20 };

const char *text_keep(struct tracerun_trace *trace, const char *text)
{
	return g_string_chunk_insert_const(trace->texts, text);
}

static void part_free(void *data)
{
	struct part *part = data;

	descriptor_close(&part->ring_lock);
	g_clear_pointer(&part->changes, g_array_unref);
	g_array_unref(part->gaps);
	g_array_unref(part->files);
	g_array_unref(part->blocks);
	g_array_unref(part->streams);
	g_ptr_array_unref(part->id_pages);
	g_hash_table_unref(part->distant_id_pages);
	g_free(part->path);
	g_free(part);
}

static struct part *part_new(const char *trace_path, const char *name)
{
	struct part *part = g_new0(struct part, 1);

	part->path = g_build_filename(trace_path, name, NULL);
	part->ring_lock = -1;
	part->gaps = g_array_new(false, false, sizeof(struct tracerun_gap));
	part->files = g_array_new(false, false, sizeof(struct stored_file));
	part->blocks = g_array_new(false, false, sizeof(struct stored_block));
	part->streams = g_array_new(false, false, sizeof(struct stream));
	part->id_pages = g_ptr_array_new_with_free_func(g_free);
	part->distant_id_pages = number_table_new(g_free);
	return part;
}

static struct tracerun_trace *trace_new(const char *path)
{
	struct tracerun_trace *trace = g_new0(struct tracerun_trace, 1);

	trace->texts = g_string_chunk_new(16 << 10);
	trace->header = (struct tracerun_header){.path = text_keep(trace, path), .complete = true};
	trace->buffer_size = DEFAULT_BUFFER_SIZE;
	trace->parts = g_ptr_array_new_with_free_func(part_free);
	trace->schemas = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	trace->processes = g_ptr_array_new_with_free_func(process_free);
	trace->threads = g_ptr_array_new_with_free_func(g_free);
	trace->strings = g_ptr_array_new();
	g_ptr_array_add(trace->strings, NULL);
	trace->string_ids = g_hash_table_new(g_str_hash, g_str_equal);
	trace->regions = g_array_set_size(g_array_new(false, true, sizeof(struct tracerun_region)), 1);
	trace->region_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	stacks_init(trace);
	trace->communicators = communicators_new();
	g_mutex_init(&trace->warnings_lock);
	trace->warnings = g_ptr_array_new();
	trace->warning_groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return trace;
}

void tracerun_close(struct tracerun_trace *trace)
{
	if (!trace)
		return;
	g_hash_table_unref(trace->warning_groups);
	g_ptr_array_unref(trace->warnings);
	g_mutex_clear(&trace->warnings_lock);
	communicators_free(trace->communicators);
	stacks_free(trace);
	g_hash_table_unref(trace->region_ids);
	g_array_unref(trace->regions);
	g_hash_table_unref(trace->string_ids);
	g_ptr_array_unref(trace->strings);
	g_ptr_array_unref(trace->threads);
	g_ptr_array_unref(trace->processes);
	g_hash_table_unref(trace->schemas);
	g_ptr_array_unref(trace->parts);
	g_string_chunk_free(trace->texts);
	g_free(trace);
}

static void part_add(struct tracerun_trace *trace, struct part *part)
{
	const struct part *first = trace->parts->len ? trace->parts->pdata[0] : part;

	if (*first->header.job && *part->header.job && strcmp(first->header.job, part->header.job) != 0)
		trace_warn(trace, SEVERITY_INCOMPLETE, "jobs", "%s: is from another MPI job than %s", part->path,
			   first->path);
	g_ptr_array_add(trace->parts, part);
}

static int parts_open(struct tracerun_trace *trace, const char *only_part, struct tracerun_error *error)
{
	const char *path = trace->header.path;
	g_autoptr(GPtrArray) names = only_part ? g_ptr_array_new() : directory_list(path);
	struct tracerun_error part_error;
	int result = 0;

	if (!names)
		return fail(error, -errno, "%s: %s", path,
			    errno == ENOTDIR ? "a trace is a directory" : g_strerror(errno));
	if (only_part)
		g_ptr_array_add(names, (char *)only_part);
	if (names->len > PARTS_LIMIT)
		return fail(error, -E2BIG, "%s: has more than the limit of %d parts", path, PARTS_LIMIT);
	for (guint i = 0; i < names->len; i++) {
		if (!g_str_has_suffix(names->pdata[i], PART_SUFFIX))
			continue;

		struct part *part = part_new(path, names->pdata[i]);
		int read = part_header_read(trace, part, &part_error);

		if (read == 0) {
			part_add(trace, part);
			continue;
		}
		trace_warn(trace, SEVERITY_DAMAGED, NULL, "%s", part_error.message);
		result = fail(error, read, "%s", part_error.message);
		part_free(part);
	}
	if (trace->parts->len)
		return 0;
	return result ? result
		      : fail(error, -EINVAL, "%s: not a tracerun trace: it has no *" PART_SUFFIX " directory", path);
}

int trace_open(struct tracerun_trace **out, const char *path, const char *only_part, struct tracerun_error *error)
{
	struct tracerun_trace *trace = trace_new(path);
	int result = parts_open(trace, only_part, error);

	trace->is_one_part = only_part != NULL;
	*out = NULL;
	if (result < 0) {
		tracerun_close(trace);
		return result;
	}

	const struct part_header *first = &((struct part *)trace->parts->pdata[0])->header;

	capture_format(first->capture, trace->capture);
	trace->header.capture = trace->capture;
	trace->header.format_version = first->version;
	trace->header.writer = first->writer;
	trace->header.system = first->system;
	timelines_build(trace);
	*out = trace;
	return 0;
}

int tracerun_open(struct tracerun_trace **out, const char *path, struct tracerun_error *error)
{
	return trace_open(out, path, NULL, error);
}

static int trace_load(struct tracerun_trace *trace, struct tracerun_error *error)
{
	for (guint i = 0; i < trace->parts->len; i++) {
		int result = part_inventory(trace, trace->parts->pdata[i], error);

		if (result == 0)
			result = part_definitions_load(trace, trace->parts->pdata[i], error);
		if (result < 0)
			return result;
		ring_lock_settle(trace, trace->parts->pdata[i]);
	}
	timelines_build(trace);
	timelines_rebase(trace);
	processes_arrange(trace);
	losses_report(trace);
	names_complete(trace);
	trace->header.stacks = trace->stacks->len - 1;
	trace->header.sites = trace->sites->len - 1;
	trace->header.regions = trace->regions->len - 1;
	return 0;
}

int tracerun_init_processes(struct tracerun_trace *trace, struct tracerun_error *error)
{
	if (!trace->initialised) {
		trace->initialised = true;
		trace->failure = trace_load(trace, &trace->failure_error);
	}
	return trace->failure ? fail(error, trace->failure, "%s", trace->failure_error.message) : 0;
}

const struct tracerun_header *tracerun_header(const struct tracerun_trace *trace)
{
	return &trace->header;
}

int tracerun_set_buffer_size(struct tracerun_trace *trace, size_t bytes, struct tracerun_error *error)
{
	if (bytes < TRACERUN_BUFFER_MIN)
		return fail(error, -EINVAL, "a buffer of %zu bytes is too small; the least is %d", bytes,
			    TRACERUN_BUFFER_MIN);
	trace->buffer_size = bytes;
	return 0;
}

size_t tracerun_get_buffer_size(const struct tracerun_trace *trace)
{
	return trace->buffer_size;
}
