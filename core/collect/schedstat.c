#include "core/collect/schedstat.h"

#include "core/base/containers.h"
#include "core/record/clock.h"
#include "core/record/kernel.h"

#include <stdio.h>

/* Looking takes at most one part of a CPU in this many. */
enum { REST_FACTOR = 200, PRODUCTION_REST_FACTOR = 1000 };
/* A thread gets a record for each sixty-fourth of the run so far. */
enum { RECORDS_PER_AGE = 64, RECORDS_APART_MAX_US = 10000000 };

struct watched {
	uint64_t running_ns;
	gint64 recorded_at;
	bool is_known_asleep;
};

static void task_file_read(const struct block_holder *holder, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%u/%s", holder->pid, holder->tid, name);
	kernel_read_file(path, text, size);
}

static bool is_asleep(const struct block_holder *holder)
{
	char stat[128];

	task_file_read(holder, "stat", stat, sizeof(stat));

	const char *name_end = strrchr(stat, ')');

	return name_end && name_end[1] && name_end[2] && strchr("SDTtI", name_end[2]);
}

static void thread_look(const struct block_holder *holder, struct watched *watched, gint64 apart_us,
			struct stream_writer *writer)
{
	char counts[80], place[64] = "", *rest;
	uint64_t time = clock_now();
	gint64 now = g_get_monotonic_time();

	task_file_read(holder, "schedstat", counts, sizeof(counts));

	uint64_t running_ns = g_ascii_strtoull(counts, &rest, 10), runnable_ns = g_ascii_strtoull(rest, NULL, 10);
	bool has_run = running_ns != watched->running_ns;

	watched->running_ns = running_ns;
	watched->is_known_asleep &= !has_run;
	if (!running_ns || watched->is_known_asleep || (has_run && now - watched->recorded_at < apart_us))
		return;
	watched->is_known_asleep = !has_run && is_asleep(holder);
	if (watched->is_known_asleep)
		task_file_read(holder, "wchan", place, sizeof(place));
	else if (!has_run)
		return;
	watched->recorded_at = now;
	WRITE_DEFINITION(writer, time, thread_seen, holder->thread, running_ns / 1000, runnable_ns / 1000,
			 watched->is_known_asleep, strcmp(place, "0") == 0 ? "" : place);
}

void schedstat_sample(struct schedstat_watch *watch, const GArray *holders, gint64 age_us, struct stream_writer *writer)
{
	gint64 start = g_get_monotonic_time();

	if (start < watch->next_look)
		return;

	g_autoptr(GHashTable) images = newest_images(holders);
	g_autoptr(GHashTable) before = watch->threads;

	watch->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (guint i = 0; i < holders->len; i++) {
		const struct block_holder *holder = &g_array_index(holders, struct block_holder, i);
		const struct block_holder *newest = g_hash_table_lookup(images, GINT_TO_POINTER(holder->pid));
		void *id = GUINT_TO_POINTER(holder->thread), *watched = NULL;

		if (!holder->thread || !newest || newest->process != holder->process ||
		    g_hash_table_contains(watch->threads, id))
			continue;
		if (!before || !(watched = hash_table_take(before, id)))
			watched = g_new0(struct watched, 1);
		g_hash_table_insert(watch->threads, id, watched);
		thread_look(holder, watched, MIN(age_us / RECORDS_PER_AGE, RECORDS_APART_MAX_US), writer);
	}
	watch->next_look = start + (watch->is_in_production ? PRODUCTION_REST_FACTOR : REST_FACTOR) *
					   (g_get_monotonic_time() - start);
}
