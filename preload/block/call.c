#include "preload/block/call.h"

_Atomic uint32_t waiter_counts[WAITER_SLOTS];

ALWAYS_INLINE bool is_an_address(uint64_t object)
{
	return object < TRACERUN_KEY;
}

void call_begin_waking(struct blocking_call *call, const void *wrapper_frame, uint64_t written)
{
	struct open_call *open = &call->open;
	const void *variable = is_an_address(open->object) ? (const void *)open->object : NULL;

	if (unlikely(this_thread.sleeps_are_outdated) && open->kind < TRACERUN_BLOCK_SLEEP &&
	    !gate.keeps_long_waits_only)
		sleeps_count_again();
	open->stack = stack_capture_either(wrapper_frame, variable);
	open->time = clock_now();
	if (written)
		EMIT_AT(open->time, wake, written, false, open->stack);
	open_call_set(open, wrapper_frame);
}

void call_begin_record(struct blocking_call *call)
{
	if (!call->is_recorded)
		open_call_record(&call->open);
	call->is_recorded = true;
}

void call_cover(struct blocking_call *call)
{
	open_call_clear();
	call_begin_record(call);
	call->muted = ~this_thread.muted & CAPTURE_BLOCK;
	this_thread.muted |= CAPTURE_BLOCK;
}

void call_drop(struct blocking_call *call)
{
	open_call_clear();
	call->open.time = 0;
}

uint64_t call_return(struct blocking_call *call, enum patience patience)
{
	uint64_t now = clock_now();

	/* What is left of a call that a signal handler interrupted begins after the handler's events. */
	if (unlikely(!open_call_clear())) {
		uint64_t latest = this_thread.recorder->events.encoder.time;

		call->is_recorded |= open_call_outlasts_events(&call->open);
		if (latest > call->open.time && latest < now)
			call->open.time = latest;
	}
	if (unlikely(patience_is_over(now - call->open.time, patience) || call->is_recorded))
		return now;
	call->open.time = 0;
	return 0;
}

uint64_t call_return_if_slept(struct blocking_call *call, enum patience patience)
{
	uint64_t now = call_return(call, patience);

	if (likely(!now) || has_slept() || call->is_recorded)
		return now;
	call_drop(call);
	return 0;
}

void call_record(struct blocking_call *call, struct call_outcome outcome)
{
	if (outcome.error == EINTR)
		outcome.object = TRACERUN_SIGNALS_KEY(gate.pid);
	this_thread.muted &= ~call->muted;
	call_begin_record(call);
	EMIT_AT(outcome.time, block_end, call->open.kind, outcome.object, outcome.name, outcome.bytes, outcome.error);
	cpu_time_record_if_due();
	call->open.time = 0;
}

void call_end(struct blocking_call *call, int error)
{
	uint64_t now = call_return(call, PATIENCE_SHORT_US);

	sleeps_outdate();
	if (now)
		call_record(call, (struct call_outcome){.time = now, .error = error});
}

void call_cancel(struct blocking_call *call)
{
	call_end(call, ECANCELED);
}
