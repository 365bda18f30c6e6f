/* What each descriptor is. The kernel is asked at its first use, and the wrappers of close and its kin undo that. */
#pragma once

#include "preload/block/call.h"

struct descriptor {
	uint32_t process; /* gate.process once it is known */
	uint8_t kind;	  /* an enum tracerun_block_kind */
	bool is_locked;
	uint8_t small_reads;
	bool is_unfollowed; /* a non-blocking socket, where only waits are recorded */
	uint32_t name;	    /* 0 for a file that no call has blocked on */
	uint64_t in,
		out;   /* the keys of what is read and written here, or 0 if no traced thread can be at the other end */
	uint64_t file; /* a key for the file itself */
	/* This outlasts a close, which may be a vfork child's. */
	uint64_t counter; /* the key that an eventfd was given when it was made */
};

enum { DESCRIPTOR_PAGE = 1024, DESCRIPTOR_PAGES = 1 << 14 };
extern HIDDEN struct descriptor *_Atomic descriptor_pages[DESCRIPTOR_PAGES];
extern HIDDEN _Atomic bool sockets_are_all_followed;

/* Null if nothing has been kept of it. */
ALWAYS_INLINE struct descriptor *descriptor_peek(int fd)
{
	struct descriptor *page =
		(unsigned)fd < DESCRIPTOR_PAGE * DESCRIPTOR_PAGES
			? atomic_load_explicit(&descriptor_pages[fd / DESCRIPTOR_PAGE], memory_order_acquire)
			: NULL;

	return likely(page) ? &page[fd % DESCRIPTOR_PAGE] : NULL;
}

/* All of these keep errno. Those that return a descriptor give null for one that is not open. */
struct descriptor *descriptor_learn(int fd);

ALWAYS_INLINE struct descriptor *descriptor_of(int fd)
{
	struct descriptor *known = descriptor_peek(fd);

	return likely(known && __atomic_load_n(&known->process, __ATOMIC_ACQUIRE) == gate.process)
		       ? known
		       : descriptor_learn(fd);
}

/* For a read or a write: null also if that can neither wait nor end a wait that is recorded. */
ALWAYS_INLINE const struct descriptor *descriptor_to_follow(int fd)
{
	const struct descriptor *descriptor = capturing(CAPTURE_BLOCK) ? descriptor_of(fd) : NULL;

	return descriptor && descriptor->is_unfollowed && !sockets_are_all_followed ? NULL : descriptor;
}

/* After the program has changed O_NONBLOCK. */
void descriptor_mode_change(int fd, bool blocks);

/* With its name. After a long wait it is checked too, since the program may have closed it behind our back. */
const struct descriptor *descriptor_named(int fd, bool checks);
void descriptor_forget(int fd);
void descriptors_forget(unsigned first, unsigned last);
/* Before a close: forgets it, and records the waits that this may end. */
void descriptor_close(int fd, const void *wrapper_frame);

void standard_descriptors_learn(void);

/* A blocked reader waits for data, and a blocked writer for room. */
ALWAYS_INLINE uint64_t room_of(uint64_t key)
{
	return key ? key | TRACERUN_KEY_ROOM : 0;
}
