/* Hosts, source locations and metrics. */
#include <glib.h>
#include <tracerun/replay.h>

struct hosts {
	struct tracerun_host *items;
	const struct tracerun_process **processes; /* host by host */
};

static void *hosts_attach(struct tracerun_replay *replay)
{
	const struct tracerun_trace *trace = tracerun_replay_trace(replay);
	const struct tracerun_header *header = tracerun_header(trace);
	const struct tracerun_process *process;
	struct hosts *hosts = g_new(struct hosts, 1);

	hosts->items = g_new0(struct tracerun_host, header->hosts);
	hosts->processes = g_new(const struct tracerun_process *, header->processes);
	for (uint32_t i = 0; (process = tracerun_process(trace, i)); i++)
		hosts->items[process->host_index].process_count++;
	for (uint32_t i = 0, used = 0; i < header->hosts; i++) {
		hosts->items[i].processes = hosts->processes + used;
		used += hosts->items[i].process_count;
		hosts->items[i].process_count = 0;
	}
	for (uint32_t i = 0; (process = tracerun_process(trace, i)); i++) {
		struct tracerun_host *host = &hosts->items[process->host_index];

		host->name = process->host;
		hosts->processes[host->processes - hosts->processes + host->process_count++] = process;
	}
	return hosts;
}

static void hosts_release(void *state)
{
	struct hosts *hosts = state;

	g_free(hosts->items);
	g_free(hosts->processes);
	g_free(hosts);
}

const struct tracerun_host *tracerun_host(struct tracerun_replay *replay, uint32_t index)
{
	static const struct tracerun_pass pass = {hosts_attach, hosts_release};
	const struct hosts *hosts = tracerun_require(replay, &pass);

	return index < tracerun_header(tracerun_replay_trace(replay))->hosts ? &hosts->items[index] : NULL;
}

const struct tracerun_frame *tracerun_location(const struct tracerun_trace *trace, uint64_t stack)
{
	const struct tracerun_site *site = tracerun_site(trace, tracerun_stack_site(trace, stack));

	return site ? site->frames : NULL;
}

struct metrics {
	GPtrArray *items;
	GHashTable *by_names;
};

static void *metric_key(const struct tracerun_event *event)
{
	return (void *)(uintptr_t)(event->as.counter.domain << 32 | event->as.counter.name);
}

static void on_counter(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	const struct tracerun_trace *trace = tracerun_replay_trace(replay);
	const struct tracerun_ev_counter *counter = &event->as.counter;
	struct metrics *metrics = data;
	struct tracerun_metric *metric = g_hash_table_lookup(metrics->by_names, metric_key(event));

	if (!metric) {
		metric = g_new(struct tracerun_metric, 1);
		*metric = (struct tracerun_metric){.index = metrics->items->len,
						   .name = tracerun_string(trace, counter->name) ?: "",
						   .domain = tracerun_string(trace, counter->domain),
						   .minimum = counter->value,
						   .maximum = counter->value};
		g_ptr_array_add(metrics->items, metric);
		g_hash_table_insert(metrics->by_names, metric_key(event), metric);
	}
	metric->samples++;
	metric->minimum = MIN(metric->minimum, counter->value);
	metric->maximum = MAX(metric->maximum, counter->value);
}

static void *metrics_attach(struct tracerun_replay *replay)
{
	struct metrics *metrics = g_new(struct metrics, 1);

	*metrics = (struct metrics){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL)};
	tracerun_on(replay, TRACERUN_EVENT_counter, on_counter, metrics);
	return metrics;
}

static void metrics_release(void *state)
{
	struct metrics *metrics = state;

	g_ptr_array_unref(metrics->items);
	g_hash_table_unref(metrics->by_names);
	g_free(metrics);
}

const struct tracerun_pass tracerun_metrics = {metrics_attach, metrics_release};

const struct tracerun_metric *tracerun_metric(struct tracerun_replay *replay, uint32_t index)
{
	const struct metrics *metrics = tracerun_require(replay, &tracerun_metrics);

	return index < metrics->items->len ? metrics->items->pdata[index] : NULL;
}

const struct tracerun_metric *tracerun_metric_of(struct tracerun_replay *replay, const struct tracerun_event *counter)
{
	const struct metrics *metrics = tracerun_require(replay, &tracerun_metrics);

	return counter->type == TRACERUN_EVENT_counter ? g_hash_table_lookup(metrics->by_names, metric_key(counter))
						       : NULL;
}
