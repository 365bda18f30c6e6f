/* A thread's recorder, and the EMIT and DEFINE macros that write through it. */
#pragma once

#include "core/record/channel.h"
#include "core/record/clock.h"
#include "core/record/gate.h"

/* In a call that may block, the recorder is free, but whoever enters it must first settle that call. */
enum recorder_activity { RECORDER_IDLE, RECORDER_DEFINING, RECORDER_EMITTING, RECORDER_IN_CALL };
enum { SEEN_OBJECTS = 256, WATCHED_LOCKS = 16 };

struct recorder {
	uint32_t process;  /* differs from gate.process in a forked child */
	uint32_t activity; /* the re-entry guard */
	struct record_channel events;
	uint32_t unloads; /* modules_unloaded, as of the walker's previous stack */
	struct stack_walker walker;
	uintptr_t seen_objects[SEEN_OBJECTS];
	struct record_channel definitions;

	uintptr_t watched_locks[WATCHED_LOCKS]; /* with --contended: those held whose acquisition was recorded */
	uint64_t unreported_losses;
	enum loss_cause undefined; /* why a definition that the next event needs could not be written */
	struct recorder *nested;   /* records for a signal handler that interrupts this one */
	struct recorder *sampler;  /* and this for the profiler's */
	_Atomic int timer;	   /* the profiler's, plus one */
	uint64_t rests_until_us;   /* in that one: the CPU time before which it takes no sample */
	uint64_t reading_time;	   /* of the last cpu_time event */
	uintptr_t open_call_frame;

	struct recorder *next; /* the pool's */
	_Atomic uint32_t state;
	void *start_routine, *start_argument; /* from a thread's creator */
	uint32_t start_stack, start_muted;
};

/* Drops what the walker remembers of earlier stacks. */
void walker_forget(struct stack_walker *walker);

/* The way in for a thread's first event, the first after a fork, and one in a signal handler. May return null. */
struct recorder *recorder_find(enum recorder_activity activity);

ALWAYS_INLINE struct recorder *recorder_enter(enum recorder_activity activity)
{
	struct recorder *recorder = this_thread.recorder;

	if (!recorder)
		__builtin_unreachable();
	if (unlikely((recorder->process ^ gate.process) | recorder->activity)) {
		recorder = recorder_find(activity);
		if (!recorder)
			return NULL;
	}
	recorder->activity = activity;
	atomic_signal_fence(memory_order_seq_cst);
	return recorder;
}

ALWAYS_INLINE void recorder_leave(struct recorder *recorder)
{
	atomic_signal_fence(memory_order_seq_cst);
	recorder->activity = RECORDER_IDLE;
}

/* Enters the thread's own recorder, unless that takes any work. */
ALWAYS_INLINE bool recorder_try(struct recorder *recorder, enum recorder_activity activity)
{
	if (unlikely(recorder->process != gate.process) || unlikely(recorder->activity))
		return false;
	recorder->activity = activity;
	atomic_signal_fence(memory_order_seq_cst);
	return true;
}

/* The same, for an event that can be written at once. */
ALWAYS_INLINE bool recorder_try_event(struct recorder *recorder, size_t text_size)
{
	if (!recorder_try(recorder, RECORDER_EMITTING))
		return false;
	if (channel_has_room(&recorder->events, text_size))
		return true;
	recorder_leave(recorder);
	return false;
}

/* Copes with every case. It stands apart, so that a wrapper keeps nothing in registers for its sake. */
__attribute__((cold)) void event_emit_slowly(uint64_t time, unsigned type, const char *wire, const void *record);

/* False if the event is lost; it has then been counted. */
bool recorder_make_room(struct recorder *recorder, uint64_t time, size_t text_size);
/* Whether to write a definition of that size. If not, the event that needs it will be counted as lost. */
bool recorder_can_define(struct recorder *recorder, size_t text_size);
/* Has the next event counted as lost, since it would lack its stack or a name. */
void recorder_mark_lost(struct recorder *recorder, enum loss_cause cause);
/* Whether events are being lost right now, so that defining things for them is wasted. */
bool recorder_is_starved(struct recorder *recorder);

/* These two write through a recorder that the caller has entered. */
#define RECORD_EVENT(recorder, time, name, record)                                                                     \
	do {                                                                                                           \
		uint64_t time_ = (time);                                                                               \
		size_t text_size_ = room_event_##name(record);                                                         \
		if (channel_has_room(&(recorder)->events, text_size_) ||                                               \
		    recorder_make_room(recorder, time_, text_size_))                                                   \
			CHANNEL_WRITE(&(recorder)->events, time_, event_##name, record);                               \
	} while (0)

#define RECORD_DEFINITION(recorder, time, name, ...)                                                                   \
	({                                                                                                             \
		const struct definition_##name definition_ = {__VA_ARGS__};                                            \
		bool room_ = recorder_can_define(recorder, room_definition_##name(&definition_));                      \
		if (room_)                                                                                             \
			CHANNEL_WRITE(&(recorder)->definitions, time, definition_##name, &definition_);                \
		room_;                                                                                                 \
	})

/* For a definition whose time means nothing: the stream's previous time is the cheapest to store. */
#define ANY_TIME 0

#define NOW (is_fast_path ? arch_cycles() : clock_now())
#define NOW_FENCED (is_fast_path ? arch_cycles_fenced() : clock_now_fenced())

/* EMIT(free, .address = block) records an event now. The fields are evaluated first, so they may define things. */
#define EMIT_AT(time, name, ...)                                                                                       \
	do {                                                                                                           \
		const struct tracerun_ev_##name event_ = {__VA_ARGS__};                                                \
		struct recorder *recorder_ = this_thread.recorder;                                                     \
		if (likely(recorder_try_event(recorder_, room_event_##name(&event_)))) {                               \
			CHANNEL_WRITE(&recorder_->events, time, event_##name, &event_);                                \
			recorder_leave(recorder_);                                                                     \
		} else {                                                                                               \
			const struct tracerun_ev_##name copy_ = event_;                                                \
			event_emit_slowly(time, TRACERUN_EVENT_##name, wire_event_##name(), &copy_);                   \
		}                                                                                                      \
	} while (0)
#define EMIT(name, ...) EMIT_AT(NOW, name, __VA_ARGS__)
/* For an event that another thread's event can have caused, such as an acquisition. */
#define EMIT_AFTER(name, ...) EMIT_AT(NOW_FENCED, name, __VA_ARGS__)

/* True if the definition was written. */
#define DEFINE_AT(time, name, ...)                                                                                     \
	({                                                                                                             \
		struct recorder *definer_ = recorder_enter(RECORDER_DEFINING);                                         \
		bool defined_ = definer_ && RECORD_DEFINITION(definer_, time, name, __VA_ARGS__);                      \
		if (definer_)                                                                                          \
			recorder_leave(definer_);                                                                      \
		defined_;                                                                                              \
	})
#define DEFINE(name, ...) DEFINE_AT(clock_now(), name, __VA_ARGS__)

uint32_t new_id(void);
/* Says in the trace that something of this process is missing from it, and why. */
void warning_define(const char *text);
#define WARN_ONCE(text)                                                                                                \
	do {                                                                                                           \
		static atomic_flag warned_ = ATOMIC_FLAG_INIT;                                                         \
		if (capturing(CAPTURE_LIFE) && !atomic_flag_test_and_set(&warned_))                                    \
			warning_define(text);                                                                          \
	} while (0)
void anchor_define(struct recorder *recorder);
