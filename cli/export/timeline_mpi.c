/* An arrow for each message, the loops of failed polls, and what the other MPI calls did. */
#include "cli/export/timeline.h"

static GString *message_details(GString *details, const struct tracerun_message *message, int32_t peer)
{
	if (peer >= 0)
		detail_add(details, "peer", TRACERUN_ARG_SIGNED, peer);
	detail_add(details, "tag", TRACERUN_ARG_SIGNED, message->tag);
	detail_add(details, "bytes", TRACERUN_ARG_UNSIGNED, message->bytes);
	return detail_add(details, "communicator", TRACERUN_ARG_UNSIGNED, message->communicator);
}

static void on_message(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_message *message = payload;
	struct timeline *timeline = data;
	const bool *wants = timeline->exporter->wants;
	bool is_sent =
		message->send.thread && (wants[TRACERUN_EVENT_mpi_send] || wants[TRACERUN_EVENT_mpi_send_request]);
	const struct tracerun_thread *receiver =
		wants[TRACERUN_EVENT_mpi_recv] || wants[TRACERUN_EVENT_mpi_recv_complete]
			? message->receive.completed_by
			: NULL;
	/* A nanosecond early, so that it lies inside the call that completed it. */
	struct slice arrival = {"receive", "message", message->receive.complete_ns - (message->receive.complete_ns > 0),
				.is_instant = true,
				.details =
					message_details(timeline_details(timeline, false), message, message->sender)};

	(void)replay;
	if (is_sent) {
		/* What remains of the error between two hosts' clocks must not turn the arrow round. */
		arrival.begin_ns = MAX(arrival.begin_ns, message->send.start_ns);
		canvas_draw_cause(timeline->canvas, message->send.thread,
				  (struct slice){"send", "message", message->send.start_ns,
						 .details = message_details(timeline_details(timeline, true), message,
									    message->receiver)},
				  receiver, &arrival);
	}
	if (receiver)
		canvas_draw(timeline->canvas, receiver, arrival);
}

/* A call that has many events, as MPI_Waitall has, is described by its first. */
static void on_operation(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	struct timeline *timeline = data;
	struct slice *call = canvas_top(timeline->canvas, event->thread);

	(void)replay;
	if (call && !call->details->len)
		details_add_event(call->details, timeline->exporter->trace, event);
	else if (!call)
		timeline_mark(timeline, event, "mpi", NULL);
}

static void on_failure(struct tracerun_replay *replay, const struct tracerun_event *event, void *timeline)
{
	(void)replay;
	timeline_mark(timeline, event, "mpi failure", NULL);
}

static void on_polls(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	const struct tracerun_ev_mpi_polls *polls = &event->as.mpi_polls;
	struct timeline *timeline = data;
	const struct tracerun_region *region = tracerun_region(tracerun_replay_trace(replay), polls->region);
	GString *details = detail_add(timeline_details(timeline, false), "calls", TRACERUN_ARG_UNSIGNED, polls->calls);

	canvas_draw_aside(
		timeline->canvas, event->thread->process, event->thread, "polls",
		(struct slice){canvas_phrase(timeline->canvas, "poll", region ? region->name : "MPI"), "poll",
			       event->time_ns - MIN(polls->since_first_ns, event->time_ns),
			       event->time_ns - MIN(polls->since_last_ns, event->time_ns), .stack = polls->stack,
			       .shows_callers = true,
			       .details = detail_add(details, "inside_ns", TRACERUN_ARG_UNSIGNED, polls->inside_ns)});
}

void timeline_mpi_attach(struct timeline *timeline, struct tracerun_replay *replay)
{
	static const enum tracerun_event_type operations[] = {
		TRACERUN_EVENT_mpi_send,	   TRACERUN_EVENT_mpi_send_request,
		TRACERUN_EVENT_mpi_recv_begin,	   TRACERUN_EVENT_mpi_recv_request,
		TRACERUN_EVENT_mpi_probe,	   TRACERUN_EVENT_mpi_cancelled,
		TRACERUN_EVENT_mpi_collective_end, TRACERUN_EVENT_mpi_collective_request,
		TRACERUN_EVENT_mpi_rma_put_start,  TRACERUN_EVENT_mpi_rma_get_start,
		TRACERUN_EVENT_mpi_rma_gats,	   TRACERUN_EVENT_mpi_rma_collective_begin,
		TRACERUN_EVENT_mpi_rma_lock,	   TRACERUN_EVENT_mpi_rma_unlock,
		TRACERUN_EVENT_mpi_rma_flush,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
		timeline_on(timeline, replay, operations[i], on_operation);
	timeline_on(timeline, replay, TRACERUN_EVENT_mpi_abort, on_failure);
	timeline_on(timeline, replay, TRACERUN_EVENT_mpi_call_failed, on_failure);
	timeline_on(timeline, replay, TRACERUN_EVENT_mpi_polls, on_polls);
	tracerun_on_raised(replay, &tracerun_messages, on_message, timeline);
}
