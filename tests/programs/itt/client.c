/* Calls ittnotify itself, in cases chosen by name. */
#if __has_include(<ittnotify.h>)
#include "../known.h"

#include <ittnotify.h>
#include <string.h>

#define NAME(text) __itt_string_handle_create(text)

/* Made before the collector attaches. */
static __itt_domain *domain;
static __itt_string_handle *early;
static __itt_counter items;
static __itt_histogram *sizes;

static void clock_describe(__itt_clock_info *info, void *data)
{
	(void)data;
	*info = (__itt_clock_info){.clock_freq = 1000, .clock_base = 500};
}

static void tasks(void)
{
	__itt_id first = __itt_id_make(NULL, 1), second = __itt_id_make((void *)0x20, 0);
	const float pair[] = {1.5F, -2};
	const int16_t depth = -4;

	__itt_task_begin(domain, second, __itt_null, early); /* the first task */
	__itt_metadata_add(domain, __itt_null, NAME("pair"), __itt_metadata_float, 2, (void *)pair);
	__itt_metadata_add_with_scope(domain, __itt_scope_global, NAME("depth"), __itt_metadata_s16, 1, (void *)&depth);
	__itt_metadata_str_add(domain, second, NAME("file"), "a.txt and more", 5);
	__itt_task_begin(__itt_domain_create("late"), __itt_null, second, NAME("inner"));
	__itt_marker(domain, __itt_null, NAME("mark"), __itt_scope_track);
	__itt_task_end(domain);
	__itt_task_end(domain);
	__itt_task_end(domain);
	__itt_task_begin_fn(domain, __itt_null, __itt_null, (void *)clock_describe);
	__itt_task_end(domain);

	__itt_task_begin_overlapped(domain, first, __itt_null, NAME("a"));
	__itt_region_begin(domain, second, __itt_null, NAME("b"));
	__itt_relation_add(domain, second, __itt_relation_is_dependent_on, first);
	__itt_task_end_overlapped(domain, first);
	__itt_region_end(domain, second);

	__itt_event event = __itt_event_create("event and more", 5);

	__itt_event_start(event);
	__itt_event_end(event);
	__itt_marker_ex(domain, __itt_clock_domain_create(clock_describe, NULL), 502, __itt_null, NAME("clocked"),
			__itt_scope_track);
	__itt_thread_set_name("itt thread");
}

static void series(void)
{
	__itt_counter load = __itt_counter_create_typed("load", "game", __itt_metadata_double);
	uint32_t x[] = {10, 20};
	double y[] = {1, 2.5}, half = 0.5;

	__itt_counter_inc_delta(items, 5);
	__itt_counter_inc(__itt_counter_create("items", "game"));
	__itt_counter_dec_delta_v3(domain, NAME("items"), 2);
	__itt_counter_set_value(load, &half);
	__itt_histogram_submit(sizes, 2, x, y);
	__itt_histogram_submit(__itt_histogram_create(domain, "late", __itt_metadata_u32, __itt_metadata_u32), 2, NULL,
			       x);

	__itt_timestamp begin = __itt_get_timestamp();

	__itt_frame_end_v3(domain, NULL);
	__itt_frame_begin_v3(domain, NULL);
	work_ms(20);
	__itt_frame_begin_v3(domain, NULL);
	__itt_frame_end_v3(domain, NULL);

	__itt_timestamp end = __itt_get_timestamp();

	work_ms(20);
	__itt_frame_submit_v3(domain, NULL, begin, end);
}

static void sync_objects(void)
{
	static int gate;

	__itt_sync_create(&gate, "spin lock", NULL, __itt_attr_mutex);
	__itt_sync_rename(&gate, "gate");
	__itt_sync_prepare(&gate);
	__itt_sync_cancel(&gate);
	__itt_fsync_prepare(&gate);
	__itt_fsync_acquired(&gate);
	__itt_sync_releasing(&gate);
	__itt_sync_destroy(&gate);
}

static void task(const char *name)
{
	__itt_task_begin(domain, __itt_null, __itt_null, NAME(name));
}

static void control(void)
{
	task("before");
	__itt_pause();
	task("paused");
	__itt_resume();
	task("resumed");
	for (int i = 0; i < 3; i++)
		__itt_task_end(domain);
	__itt_detach();
	__itt_resume();
	task("detached");
}

static void newest(void)
{
#ifdef __itt_formatted_metadata_add
	__itt_context_metadata units = {__itt_context_unitsA, "bytes"};

	__itt_bind_context_metadata_to_counter(items, 1, &units);
	task("formatted");
	__itt_formatted_metadata_add(domain, NAME("%s=%d"), "n", 3);
#endif
}

int main(int argc, char **argv)
{
	domain = __itt_domain_create("game");
	early = NAME("early");
	items = __itt_counter_create("items", "game");
	sizes = __itt_histogram_create(domain, "sizes", __itt_metadata_u32, __itt_metadata_double);
#define CASE(name)                                                                                                     \
	if (argc == 2 && strcmp(argv[1], #name) == 0)                                                                  \
	return name(), 0
	CASE(tasks);
	CASE(series);
	CASE(sync_objects);
	CASE(control);
	CASE(newest);
	return 2;
}
#endif
