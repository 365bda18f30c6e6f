/* Links each MPI receive to its send. See libtracerun-replay(3). */
#ifndef TRACERUN_MESSAGE_H
#define TRACERUN_MESSAGE_H

#include <tracerun/replay.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The sending or the receiving of a message. A blocking call both starts and completes it. */
struct tracerun_message_side {
	const struct tracerun_thread *thread; /* that started it; null if this side is not in the trace */
	uint64_t start_ns;
	uint32_t stack;
	const struct tracerun_thread *completed_by; /* null if the completion is not in the trace */
	uint64_t complete_ns;
	uint32_t complete_stack;
};

struct tracerun_message {
	int32_t sender, receiver; /* in MPI_COMM_WORLD */
	uint32_t communicator;
	int64_t tag;
	uint64_t bytes;
	struct tracerun_message_side send, receive;
};

/*
 * Payload: a struct tracerun_message, in forward replays only. It comes once both sides are complete and no earlier
 * operation can still take either's place. The rest come when the replay ends, those with only one side too.
 */
extern const struct tracerun_topic tracerun_messages;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
