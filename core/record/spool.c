#include "core/record/spool.h"

#include "core/record/gate.h"
#include "core/record/kernel.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* The spool is mapped a segment at a time: all of it would break RLIMIT_AS and mlockall. */
enum { SEGMENT_BLOCKS = 16, SEGMENT_SIZE = SEGMENT_BLOCKS * BLOCK_SIZE };

enum { BLOCKS_PER_WAKE = 4, ROOMY_BLOCKS = 256 };

struct spool_header *spool;
static uint32_t capacity; /* our own copy: other processes can write to the header */
static size_t page_size;
static char *_Atomic segments[SPOOL_BLOCKS_MAX / SEGMENT_BLOCKS];
/* One more than blocks_freed was when we last found the spool full. */
static _Atomic uint32_t full_at;

/* The lock outlives the descriptor and ends with the last mapping: it tells the collector that we are here. */
static bool presence_declare(int fd)
{
	/* Readers and the collector test it by taking it for a moment. Some file systems have no locks at all. */
	for (int tries = 200; tries; tries--) {
		if (syscall(SYS_flock, fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return true;
		syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
	}
	return false;
}

static void *file_map(void *address, size_t size, int flags, int fd)
{
	/* syscall is variadic: a plain 0 would leave half of the offset to chance. */
	return (void *)syscall(SYS_mmap, address, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, (off_t)0);
}

static bool header_is_usable(const struct spool_header *header, long size)
{
	capacity = header->control.capacity;
	return header->control.magic == SPOOL_MAGIC && !header->control.closed && capacity <= SPOOL_BLOCKS_MAX &&
	       capacity <= size / BLOCK_SIZE;
}

bool spool_map(int fd)
{
	long size = syscall(SYS_lseek, fd, 0, SEEK_END);
	struct spool_header *header = MAP_FAILED;

	if (presence_declare(fd) && size >= (long)SPOOL_BLOCKS_MIN * BLOCK_SIZE)
		header = file_map(NULL, SEGMENT_SIZE, 0, fd);
	/* Reading ahead would only fill the page cache with zeros. Further segments inherit the advice. */
	syscall(SYS_madvise, header, SEGMENT_SIZE, MADV_RANDOM);

	bool is_mapped = header != MAP_FAILED && header_is_usable(header, size) &&
			 file_map(&shared, sizeof(shared), MAP_FIXED, fd) != MAP_FAILED;

	kernel_close(fd);
	if (!is_mapped) {
		syscall(SYS_munmap, header, SEGMENT_SIZE);
		return false;
	}
	spool_launch_settle(&header->control);
	page_size = getpagesize();
	segments[0] = (char *)header;
	spool = header;
	return true;
}

/* mremap with an old size of 0 maps a file again from a given page on, without a descriptor. */
static bool segment_map(uint32_t wanted)
{
	uint32_t mapped = wanted;

	while (!segments[mapped])
		mapped--;
	for (; mapped < wanted; mapped++) {
		char *last_page = segments[mapped] + SEGMENT_SIZE - page_size, *none = NULL;
		char *copy = (char *)syscall(SYS_mremap, last_page, 0L, page_size + SEGMENT_SIZE, MREMAP_MAYMOVE);

		if (copy == MAP_FAILED)
			return false;
		if (!atomic_compare_exchange_strong(&segments[mapped + 1], &none, copy + page_size))
			syscall(SYS_munmap, copy, page_size + SEGMENT_SIZE);
	}
	return true;
}

struct spool_block *spool_block(uint32_t index)
{
	return (struct spool_block *)segments[index / SEGMENT_BLOCKS] + index % SEGMENT_BLOCKS;
}

static bool range_back(const void *from, const void *to)
{
	uintptr_t start = (uintptr_t)from & -page_size;

	if (syscall(SYS_madvise, start, (uintptr_t)to - start, MADV_POPULATE_WRITE) == 0)
		return true;
	if (errno == EFAULT)
		return false;
	/* Before Linux 5.14: have the kernel add 0 to a word of each page. It too reports a full disk as EFAULT. */
	for (uint32_t nobody = 0; start < (uintptr_t)to; start += page_size)
		if (syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, start, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) <
		    0)
			return false;
	return true;
}

static bool eighths_back(struct spool_block *block, size_t from, size_t to)
{
	return range_back(block->fields + from * BLOCK_FIELDS_MAX / 8, block->fields + to * BLOCK_FIELDS_MAX / 8) &&
	       range_back(block->times + from * BLOCK_TIMES_MAX / 8, block->times + to * BLOCK_TIMES_MAX / 8);
}

bool spool_back(struct spool_block *block, uint32_t eighths)
{
	uint32_t backed = block->backed;

	if (backed >= eighths)
		return true;
	if (!eighths_back(block, backed, eighths)) {
		spool_stop(&spool->control, LOSS_DISK_FULL);
		return false;
	}
	block->backed = eighths;
	return true;
}

/* The lowest free block is the likeliest to be warm. */
static uint32_t claim_free(void)
{
	uint32_t used = spool->control.blocks_used;
	const char *states = (const char *)spool->states, *end = states + (used < capacity ? used : capacity);

	for (const char *at = states + 1; at < end && (at = memchr(at, BLOCK_FREE, end - at)); at++) {
		uint8_t expected = BLOCK_FREE;

		if (atomic_compare_exchange_strong(&spool->states[at - states], &expected, BLOCK_UNUSED))
			return at - states;
	}
	return 0;
}

static uint32_t claim_fresh(void)
{
	uint32_t index = spool->control.blocks_used;

	while (index < capacity)
		if (atomic_compare_exchange_weak(&spool->control.blocks_used, &index, index + 1))
			return index;
	return 0;
}

uint32_t spool_claim(enum loss_cause *cause)
{
	uint32_t freed = spool->control.blocks_freed;
	uint32_t reused = freed ? claim_free() : 0, index = reused ? reused : claim_fresh();

	*cause = index ? LOSS_NO_MEMORY : LOSS_SPOOL_FULL;
	if (!index || !segment_map(index / SEGMENT_BLOCKS)) {
		if (reused)
			spool->states[reused] = BLOCK_FREE;
		full_at = freed + 1;
		return 0;
	}
	if (!reused) {
		if (!eighths_back(spool_block(index), 0, 1)) {
			spool_stop(&spool->control, *cause = LOSS_DISK_FULL);
			full_at = freed + 1;
			return 0;
		}
		spool_block(index)->backed = 1;
	}
	return index;
}

bool spool_may_have_room(void)
{
	return full_at != spool->control.blocks_freed + 1;
}

void spool_publish(uint32_t index, enum block_state state)
{
	static _Atomic uint32_t sealed;

	spool->states[index] = state;
	/* Waking the collector costs as much as packing a block. Its sweeps find those that it was not woken for. */
	if (state == BLOCK_SEALED && (capacity < ROOMY_BLOCKS || ++sealed % BLOCKS_PER_WAKE == 0))
		spool_ring();
}

void spool_ring(void)
{
	struct spool_control *control = &spool->control;

	control->doorbell++;
	if (atomic_exchange(&control->collector_asleep, 0))
		syscall(SYS_futex, &control->doorbell, FUTEX_WAKE, 1, NULL, NULL, 0);
}
