/* One call of an MPI function, as its handler sees it. It reads the clock once on the way in, and once on the way out.
 */
#pragma once

#include "preload/mpi/library.h"
#include "preload/mpi/pair.h"

struct call {
	word *arguments; /* from 1; the first stands for a parameter that the function lacks, and is 0 */
	const struct function *function;
	void *next;
	const void *frame;
	uint64_t in, out;
	enum entry entry;
	uint32_t region;
	int result;
	bool is_recorded; /* if not, handles are still kept track of, since capture may be switched on later */
	bool is_entered;
};

struct mpi_thread {
	const word *open_frame; /* of the entry that the thread is in, or null */
	word open_mark;		/* a word of that frame, to tell whether it is still there */
	struct poll_run *polls;
	uint32_t open_region;
	bool is_polling;
};

extern HIDDEN THREAD_LOCAL struct mpi_thread mpi_thread;
extern HIDDEN _Atomic uint32_t function_regions[ENTRIES / 2];

int call_run(word *arguments, enum entry entry, call_handler *handler, const word *frame, const void *caller);

/* An argument by its name in functions.def. */
#define HAS(call, name) ((call)->function->at.name != 0)
#define WORD(call, name) ((call)->arguments[(call)->function->at.name])
#define INT(call, name) ((int)WORD(call, name))
#define POINTER(call, name) ((void *)WORD(call, name))
#define HANDLE(call, name) (WORD(call, name) & mpi.abi.handle_mask)
#define HANDLE_BEHIND(call, name) (WORD(call, name) ? handle_at(POINTER(call, name), 0) : 0)
#define COUNT(call, name) ((call)->function->is_large ? (int64_t)WORD(call, name) : INT(call, name))

#define CALL_EMIT(call, time, ...)                                                                                     \
	do {                                                                                                           \
		if (likely((call)->is_recorded))                                                                       \
			EMIT_AT((call)->time, __VA_ARGS__);                                                            \
	} while (0)
#define EMIT_IN(call, ...) CALL_EMIT(call, in, __VA_ARGS__)
#define EMIT_OUT(call, ...) CALL_EMIT(call, out, __VA_ARGS__)

uint32_t call_region_define(const struct call *call);

ALWAYS_INLINE uint32_t call_region(const struct call *call)
{
	uint32_t region = atomic_load_explicit(&function_regions[call->entry / 2], memory_order_acquire);

	return likely(region) ? region : call_region_define(call);
}

/* Writes the thread's counts of failed polls. */
void polls_end(uint64_t time);

/* All that comes before the enter. Returns its stack. */
ALWAYS_INLINE uint32_t call_prepare(struct call *call)
{
	uint32_t region = call_region(call);
	uint32_t stack = stack_capture_either(call->frame, NULL);

	if (likely(!call->in))
		call->in = clock_now();
	if (unlikely(mpi_thread.is_polling))
		polls_end(call->in);
	call->is_entered = true;
	call->region = mpi_thread.open_region = region;
	return stack;
}

void call_enter(struct call *call);
/* The same for a call that call_poll has made, as of then. */
void call_enter_late(struct call *call);

/* As call_enter and EMIT_IN, but quicker. */
#define CALL_ENTER_WITH(call, name, ...)                                                                               \
	do {                                                                                                           \
		if (likely((call)->is_recorded)) {                                                                     \
			uint32_t stack_ = call_prepare(call);                                                          \
			EMIT_PAIR_AT((call)->in, enter, ((call)->region, stack_), name, (__VA_ARGS__));                \
		}                                                                                                      \
	} while (0)

/* As EMIT_OUT for the last event of a call that succeeded, but quicker. */
#define CALL_LEAVE_WITH(call, name, ...)                                                                               \
	do {                                                                                                           \
		if (likely((call)->is_entered))                                                                        \
			EMIT_PAIR_AT((call)->out, name, (__VA_ARGS__), leave, ((call)->region));                       \
		(call)->is_entered = false;                                                                            \
	} while (0)

/* A function ignores arguments beyond its own, so two ways to call serve for all. */
ALWAYS_INLINE bool call_forward_untimed(struct call *call)
{
	typedef int short_function(word, word, word, word, word, word);
	typedef int long_function(word, word, word, word, word, word, word, word, word, word, word, word, word);
	const word *a = call->arguments;

	if (call->function->arity <= SHORT_ARITY)
		call->result = ((short_function *)call->next)(a[1], a[2], a[3], a[4], a[5], a[6]);
	else
		call->result = ((long_function *)call->next)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
							     a[10], a[11], a[12], a[13]);
	return likely(call->result == 0);
}

/* True if the call succeeded. */
ALWAYS_INLINE bool call_forward(struct call *call)
{
	bool succeeded = call_forward_untimed(call);

	if (likely(call->is_recorded))
		call->out = clock_now_fenced();
	return succeeded;
}

/* Forwards a call that will be entered only if it finds something. Either call_enter_late or poll_count follows. */
ALWAYS_INLINE bool call_poll(struct call *call)
{
	if (likely(call->is_recorded))
		call->in = clock_now();
	return call_forward_untimed(call);
}

/* Whether a poll returned with its flag down. */
ALWAYS_INLINE bool call_found_nothing(const struct call *call)
{
	return call->result == 0 && WORD(call, flag) && !*(const int *)POINTER(call, flag);
}

/* Gives the call our statuses if the program ignores its own, and returns those that it will fill. */
ALWAYS_INLINE const char *call_statuses(struct call *call, struct status *ours)
{
	if (WORD(call, status) == (word)mpi.abi.status_ignore)
		WORD(call, status) = (word)ours;
	return POINTER(call, status);
}

/* A message that was too long for its buffer is an error, but it has been received. */
bool call_was_truncated(const struct call *call);
