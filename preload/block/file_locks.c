/* flock, fcntl and lockf. All ranges of one file count as one lock. */
#include "preload/block/descriptors.h"

#include <fcntl.h>
#include <sys/file.h>

static void lock_note(struct descriptor *descriptor, const struct open_call *begun, bool is_taken)
{
	descriptor->is_locked |= is_taken;
	if (is_taken)
		EMIT_AFTER(holding, descriptor->file, begun->stack);
	else
		EMIT_AT(begun->time, wake, descriptor->file, false, begun->stack);
}

static long mode_note(int fd, long flags, long result)
{
	if ((int)result == 0)
		descriptor_mode_change(fd, !(flags & O_NONBLOCK));
	return result;
}

/* `takes` is evaluated only after the call has succeeded. */
#define FILE_LOCK(function, is_about_locks, takes, sets_mode)                                                          \
	WRAP_WORDS(function)                                                                                           \
	{                                                                                                              \
		if (sets_mode)                                                                                         \
			return mode_note((int)a, c, REAL_WORDS(function));                                             \
		if (!(is_about_locks) || !capturing(CAPTURE_BLOCK) || !descriptor_named((int)a, false))                \
			return REAL_WORDS(function);                                                                   \
		struct descriptor *descriptor = descriptor_peek((int)a);                                               \
		CALL_BEGIN(#function, TRACERUN_BLOCK_FILE_LOCK, descriptor->file, descriptor->name, false);            \
		const struct open_call begun = call.open;                                                              \
		long result = REAL_WORDS(function);                                                                    \
		uint64_t end = call_return_if_slept(&call, PATIENCE_SHORT_US);                                         \
		if (end)                                                                                               \
			call_record(&call, (struct call_outcome){.time = end, .error = error_of_result(result)});      \
		if ((int)result == 0)                                                                                  \
			lock_note(descriptor, &begun, takes);                                                          \
		return result;                                                                                         \
	}

static bool sets_lock(int command)
{
	return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW;
}

FILE_LOCK(flock, true, !(b & LOCK_UN), false)
FILE_LOCK(fcntl, sets_lock((int)b), ((struct flock *)c)->l_type != F_UNLCK, (int)b == F_SETFL)
FILE_LOCK(fcntl64, sets_lock((int)b), ((struct flock *)c)->l_type != F_UNLCK, (int)b == F_SETFL)
FILE_LOCK(lockf, (int)b != F_TEST, (int)b != F_ULOCK, false)
FILE_LOCK(lockf64, (int)b != F_TEST, (int)b != F_ULOCK, false)
