/* Reads and writes, whichever function makes them. */
#pragma once

#include "preload/block/descriptors.h"

enum direction { READS, WRITES };

/* The body of a wrapper. `asked` is the number of bytes, or 0 if that is not at hand. */
#define RETURN_TRANSFER(function_name, direction, fd, asked, real_call)                                                \
	const struct descriptor *descriptor = descriptor_to_follow(fd);                                                \
	if (!descriptor)                                                                                               \
		return real_call;                                                                                      \
	ON_LEAVING(call_abandon)                                                                                       \
	struct blocking_call call = {{.function = STRING(function_name),                                               \
				      .kind = descriptor->kind,                                                        \
				      .object = (direction) == READS ? descriptor->in : room_of(descriptor->out),      \
				      .name = descriptor->name}};                                                      \
	call_begin_waking(&call, WRAPPER_FRAME, (direction) == WRITES && capturing_transfers() ? descriptor->out : 0); \
	long result = real_call;                                                                                       \
	transfer_end(&call, direction, fd, asked, (int)result);                                                        \
	return result

/* Keeps errno. */
void transfer_end(struct blocking_call *call, enum direction direction, int fd, size_t asked, int result);
/* Has stdio's own reads, writes and closes come through us. */
void stdio_redirect(void);
