#include "core/collect/collector.h"

#include "core/base/each.h"
#include "core/base/numbers.h"
#include "core/collect/records.h"
#include "core/collect/schedstat.h"
#include "core/record/clock.h"
#include "core/record/kernel.h"
#include "format/files.h"
#include "format/open_call.h"
#include "format/part.h"
#include "format/presence.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A sweep looks for dead processes and samples the others' memory. It comes often at first, for the sake of short runs.
 */
enum { SWEEP_MIN_US = 10000, PRODUCTION_SWEEP_MIN_US = 100000, SWEEP_MAX_US = 200000, SAMPLES_KEPT_US = 2000000 };
enum { LAUNCH_PATIENCE_US = 500000 };

#define MUTEX_SECTION(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)

int collector_open(struct collector *collector, const struct part_dir *dir, struct size_limits limits,
		   struct tracerun_error *error)
{
	g_autofree char *path = g_build_filename(dir->trace, dir->name, FILE_SPOOL, NULL);
	uint64_t size = 0;
	int fd = regular_file_open(path, O_RDWR, &size);
	struct spool_header *spool =
		size < BLOCK_SIZE ? MAP_FAILED : mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (fd < 0)
		return fail(error, fd, "%s: %s", path, g_strerror(-fd));
	if (spool == MAP_FAILED || spool->control.magic != SPOOL_MAGIC) {
		if (spool != MAP_FAILED)
			munmap(spool, BLOCK_SIZE);
		close(fd);
		return fail(error, -EBADMSG, "%s: damaged, or not a spool of this release", path);
	}
	*collector = (struct collector){
		.dir = dir,
		.path = g_path_get_dirname(path),
		.spool_fd = fd,
		.spool = spool,
		.max_size = limits.max_size,
		.cut_streams = g_hash_table_new(NULL, NULL),
		.holders = g_array_new(false, true, sizeof(struct block_holder)),
		.unwritten = g_byte_array_new(),
		.context = ZSTD_createCCtx(),
		.block = block_buffer_new(),
		.chunk = g_new(struct chunk, 1),
	};
	part_writer_open(&collector->files, dir->part_fd, collector->path, &spool->control.packed_bytes);
	held_files_init(&collector->held);
	spool->control.collectors_root = root_identity();
	g_mutex_init(&collector->lock);
	if (limits.ring)
		collector->ring = ring_new(&collector->files, &spool->control, limits.ring);
	return 0;
}

void collector_close(struct collector *collector)
{
	g_clear_pointer(&collector->ring, ring_free);
	held_files_clear(&collector->held);
	g_mutex_clear(&collector->lock);
	g_free(collector->chunk);
	g_free(collector->block);
	g_byte_array_unref(collector->unwritten);
	ZSTD_freeCCtx(collector->context);
	g_array_unref(collector->holders);
	g_hash_table_unref(collector->cut_streams);
	part_writer_close(&collector->files);
	munmap(collector->spool, BLOCK_SIZE);
	close(collector->spool_fd);
	g_free(collector->path);
}

static bool block_read(const struct collector *collector, uint32_t index, const void *member, size_t size)
{
	return read_exactly(collector->spool_fd, (void *)member, size,
			    (uint64_t)index * BLOCK_SIZE + ((const char *)member - (const char *)collector->block));
}

/* Recording stops somewhat early, which leaves room for the open blocks, the definitions and the names. */
static bool exceeds_max_size(struct collector *collector, const struct chunk_header *chunk)
{
	uint64_t max = collector->max_size, total = collector->files.bytes + chunk_size(chunk);
	void *stream = GUINT_TO_POINTER(chunk->info.owner.stream);

	if (!max)
		return false;
	if (total > max - max / 4)
		spool_stop(&collector->spool->control, LOSS_MAX_SIZE);
	if (chunk->info.owner.channel != CHANNEL_EVENTS ||
	    (total <= max - max / 8 && !g_hash_table_contains(collector->cut_streams, stream)))
		return false;
	g_hash_table_add(collector->cut_streams, stream);
	return true;
}

/* Copies the block's whole records, if it has any. False if its header makes no sense. */
static bool block_fetch(struct collector *collector, uint32_t index)
{
	const struct spool_block *block = collector->block;
	const struct block_info *info = &block->info;

	return block_read(collector, index, block->header, sizeof(block->header)) &&
	       (!info->extent.count ||
		(block_info_is_valid(info) && block_read(collector, index, block->fields, info->extent.fields_size) &&
		 block_read(collector, index, block->times, info->extent.times_size)));
}

static void write_fail(struct collector *collector, int error)
{
	collector->write_error = error;
	spool_stop(&collector->spool->control, LOSS_DISK_FULL);
}

/* Packs the collector's copy. False if it could not be written. */
static bool copy_pack(struct collector *collector)
{
	const struct spool_block *block = collector->block;
	const struct block_info *info = &block->info;

	chunk_pack(collector->chunk, collector->context, info, block->fields, block->times);
	if (exceeds_max_size(collector, &collector->chunk->header)) {
		spool_count_loss(&collector->spool->control, LOSS_MAX_SIZE, info->extent.count, info->first_time);
		return true;
	}

	int result = collector->ring ? ring_add(collector->ring, block, collector->chunk)
				     : part_writer_add(&collector->files, collector->chunk);

	if (result < 0)
		write_fail(collector, result);
	return result == 0;
}

/* False if the block has to stay in the spool. */
static bool block_pack(struct collector *collector, uint32_t index)
{
	struct spool_block *block = collector->block;
	struct block_info call;

	if (!block_fetch(collector, index)) {
		collector->is_damaged = true;
		return false;
	}
	if (block->info.extent.count && !copy_pack(collector))
		return false;
	if (!open_call_block(&block->head, native_schema(), &call, block->fields, block->times) ||
	    !block_info_is_valid(&call))
		return true;
	block->info = call;
	return copy_pack(collector);
}

static void spool_keep_roomy(struct collector *collector)
{
	struct spool_control *control = &collector->spool->control;
	uint32_t used = MIN(control->blocks_used, SPOOL_BLOCKS_MAX), headroom = MAX(SPOOL_HEADROOM, used / 4);

	if (collector->is_attending)
		control->is_attended = used + headroom <= control->capacity ||
				       spool_extend(control, collector->spool_fd, used + 2 * headroom) ||
				       used < control->capacity;
}

static void block_free(struct collector *collector, uint32_t index)
{
	const uint32_t is_packed = true;

	if (pwrite(collector->spool_fd, &is_packed, sizeof(is_packed),
		   (off_t)((uint64_t)index * BLOCK_SIZE + offsetof(struct spool_block, is_packed))) < 0)
		collector->spool->control.has_checksums = false;
	g_array_index(collector->holders, struct block_holder, index) = (struct block_holder){0};
	collector->spool->states[index] = BLOCK_FREE;
	collector->spool->control.blocks_freed++;
}

static bool has_unseen_modules(const struct collector *collector)
{
	return collector->is_attending &&
	       collector->spool->control.modules_defined != collector->spool->control.modules_seen;
}

static void block_collect(struct collector *collector, uint32_t index, bool owner_is_gone)
{
	spool_keep_roomy(collector);

	MUTEX_SECTION(&collector->lock);
	uint32_t *stream = &collector->block->info.owner.stream;

	if (has_unseen_modules(collector) && block_fetch(collector, index))
		held_files_add(&collector->held, collector->block);
	if (!block_pack(collector, index))
		return;
	if (collector->ring && (owner_is_gone || collector->block->last))
		ring_end_stream(collector->ring, *stream);
	else if (owner_is_gone || collector->block->last)
		part_writer_end_stream(&collector->files, *stream);
	block_free(collector, index);
}

static bool owner_is_dead(struct collector *collector, uint32_t index)
{
	struct block_holder *holder = &g_array_index(collector->holders, struct block_holder, index);
	const struct spool_block *block = collector->block;
	const struct block_owner *owner = &block->info.owner;

	if (!holder->process && block_read(collector, index, block->header, sizeof(block->header)))
		*holder = (struct block_holder){(pid_t)block->pid, owner->process, owner->thread, owner->tid};
	return holder->pid > 0 && kill(holder->pid, 0) < 0 && errno == ESRCH;
}

struct waiting_block {
	uint32_t index, sequence;
	bool is_open;
};

static int waiting_order(const void *a, const void *b)
{
	uint32_t left = ((const struct waiting_block *)a)->sequence,
		 right = ((const struct waiting_block *)b)->sequence;

	return ORDER(left, right);
}

static void unwritten_store(struct collector *collector)
{
	GByteArray *bytes = collector->unwritten;
	int result = bytes->len ? part_writer_append(&collector->files, FILE_DEFINITIONS, bytes->data, bytes->len) : 0;

	if (result < 0)
		write_fail(collector, result);
	else
		g_byte_array_set_size(bytes, 0);
}

/* A process may be waiting for this, so the slow part comes after it is told. */
static void modules_see(struct collector *collector)
{
	struct spool_control *control = &collector->spool->control;
	const struct block_owner *owner = &collector->block->info.owner;
	uint32_t defined = control->modules_defined;

	for (uint32_t index = 1; index < MIN(control->blocks_used, SPOOL_BLOCKS_MAX); index++) {
		uint8_t state = collector->spool->states[index];

		if ((state == BLOCK_OPEN || state == BLOCK_SEALED) &&
		    block_read(collector, index, owner, sizeof(*owner)) && owner->channel == CHANNEL_DEFINITIONS &&
		    block_fetch(collector, index))
			held_files_add(&collector->held, collector->block);
	}
	control->collectors_root = root_identity(); /* again, in case a process has given up on us */
	control->modules_seen = defined;
	syscall(SYS_futex, &control->modules_seen, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	held_files_settle(&collector->held);
}

void collector_drain(struct collector *collector, enum drain extent)
{
	uint32_t used = MIN(collector->spool->control.blocks_used, SPOOL_BLOCKS_MAX);
	g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(struct waiting_block));
	const struct block_owner *owner = &collector->block->info.owner;

	spool_keep_roomy(collector);
	if (has_unseen_modules(collector))
		modules_see(collector);
	g_array_set_size(collector->holders, MAX(used, collector->holders->len));
	for (uint32_t index = 1; index < used; index++) {
		uint8_t state = collector->spool->states[index];

		if (state == BLOCK_SEALED || (state == BLOCK_OPEN && extent != DRAIN_SEALED &&
					      (extent == DRAIN_ALL || owner_is_dead(collector, index)))) {
			bool is_read = block_read(collector, index, owner, sizeof(*owner));
			struct waiting_block block = {index, is_read ? owner->sequence : 0, state == BLOCK_OPEN};

			g_array_append_val(waiting, block);
		}
	}
	/* A stream's last block gives up its file, and max_size cuts off its end: both need the blocks in order. */
	g_array_sort(waiting, waiting_order);
	for (guint i = 0; i < waiting->len; i++)
		block_collect(collector, g_array_index(waiting, struct waiting_block, i).index,
			      g_array_index(waiting, struct waiting_block, i).is_open);

	MUTEX_SECTION(&collector->lock);

	unwritten_store(collector);
}

/* Visits a copy of each block that is in use. Only the collector frees blocks, so none changes hands meanwhile. */
static void live_blocks_visit(struct collector *collector, void (*visit)(struct collector *collector))
{
	for (uint32_t index = 1; index < MIN(collector->spool->control.blocks_used, SPOOL_BLOCKS_MAX); index++) {
		uint8_t state = collector->spool->states[index];

		if ((state == BLOCK_OPEN || state == BLOCK_SEALED) && block_fetch(collector, index))
			visit(collector);
	}
}

static void block_show_to_ring(struct collector *collector)
{
	ring_notice(collector->ring, collector->block);
}

void collector_trim(struct collector *collector)
{
	MUTEX_SECTION(&collector->lock);

	if (!collector->ring)
		return;
	ring_trim(collector->ring);
	if (ring_wants_pruning(collector->ring)) {
		live_blocks_visit(collector, block_show_to_ring);
		ring_prune(collector->ring);
	}
}

/* The block is packed again when it is full, and readers take the fuller copy. */
static void block_pack_early(struct collector *collector)
{
	const struct spool_block *block = collector->block;

	if (!block->info.extent.count)
		return;
	chunk_pack(collector->chunk, collector->context, &block->info, block->fields, block->times);
	part_writer_add(&collector->files, collector->chunk);
}

/* Where size is limited, copies would take the room of events. The spool keeps them readable all the same. */
static void open_blocks_pack(struct collector *collector)
{
	MUTEX_SECTION(&collector->lock);

	if (!collector->ring && !collector->max_size)
		live_blocks_visit(collector, block_pack_early);
}

/* Where the file system has no locks, the owners of open blocks are all there is to go by. */
static bool owners_are_gone(struct collector *collector)
{
	/* Its pids mean nothing here, and part_dir_enter has found it out of use. */
	if (spool_is_another_hosts(&collector->spool->control))
		return true;
	collector_drain(collector, DRAIN_DEAD_OWNERS);
	ARRAY_EACH (struct block_holder, holder, collector->holders)
		if (holder->process && !process_is_zombie(holder->pid))
			return false;
	return true;
}

/* Closes the spool if no process has it. A launch that is still expected after a while will never come. */
static bool spool_try_close(struct collector *collector)
{
	struct spool_control *control = &collector->spool->control;
	gint64 now = g_get_monotonic_time();

	if (collector->is_alone)
		return true;

	bool is_alone = flock(collector->spool_fd, LOCK_EX | LOCK_NB) == 0 ||
			(errno != EWOULDBLOCK && owners_are_gone(collector));

	collector->alone_since = is_alone ? collector->alone_since ?: now : 0;
	if (is_alone && (!control->launches || now - collector->alone_since >= LAUNCH_PATIENCE_US))
		control->closed = collector->is_alone = true;
	flock(collector->spool_fd, LOCK_UN);
	return collector->is_alone;
}

bool collector_await_writers(struct collector *collector, unsigned patience_ms)
{
	for (gint64 deadline = g_get_monotonic_time() + patience_ms * 1000L; !spool_try_close(collector);
	     g_usleep(2000)) {
		if (!collector->alone_since && g_get_monotonic_time() >= deadline)
			return false;
		collector_trim(collector);
		collector_drain(collector, DRAIN_SEALED);
	}
	return true;
}

struct service {
	gint64 start;
	GHashTable *resident_watch;
	struct schedstat_watch watch;
	bool outlasts;
	pid_t program;
};

static bool last_process_has_ended(struct collector *collector, struct service *service)
{
	if (service->program && kill(service->program, 0) < 0 && errno == ESRCH)
		service->program = 0;
	return !service->program && spool_try_close(collector);
}

/* Sweeps and drains for as long as the samples of memory are held back. False once there is to be no more. */
static bool collector_serve(struct collector *collector, struct service *service)
{
	struct spool_control *control = &collector->spool->control;
	struct stream_writer *samples = collector_definitions_open(collector);
	gint64 least_us = control->settings.long_waits_only ? PRODUCTION_SWEEP_MIN_US : SWEEP_MIN_US;
	gint64 now = g_get_monotonic_time(), next_sweep = now + SWEEP_MIN_US, until = now + SAMPLES_KEPT_US;
	bool goes_on = true;

	for (uint32_t rung = control->doorbell; now < until; rung = control->doorbell) {
		now = g_get_monotonic_time();

		bool sweeps = now >= next_sweep;

		goes_on = service->outlasts ? !sweeps || !last_process_has_ended(collector, service)
					    : !collector->is_stopping;
		if (!goes_on)
			break;
		/* Before draining, so that the last blocks of a process that has just died are not the ones to go. */
		collector_trim(collector);
		/* Once the disk is full, trying again only makes sense at the end. */
		if (!collector->write_error)
			collector_drain(collector, sweeps ? DRAIN_DEAD_OWNERS : DRAIN_SEALED);
		if (atomic_exchange(&control->flush_wanted, false))
			open_blocks_pack(collector);
		if (sweeps && !control->stopped)
			resident_sample(&service->resident_watch, collector->holders, samples);
		if (sweeps && !control->stopped && control->settings.capture & ~control->off & CAPTURE_CPU)
			schedstat_sample(&service->watch, collector->holders, now - service->start, samples);
		if (sweeps)
			next_sweep = now + CLAMP((now - service->start) / 32, least_us, SWEEP_MAX_US);
		control->collector_asleep = true;
		syscall(SYS_futex, &control->doorbell, FUTEX_WAIT, rung,
			&(struct timespec){.tv_nsec = (next_sweep - now) * 1000}, NULL, 0);
	}
	if (!goes_on && !control->stopped)
		resident_sample(&service->resident_watch, NULL, samples);
	collector_definitions_close(collector, samples);
	return goes_on;
}

static void service_give(struct collector *collector, struct service service)
{
	service.start = g_get_monotonic_time();
	service.watch.is_in_production = collector->spool->control.settings.long_waits_only;
	collector->is_attending = true;
	while (collector_serve(collector, &service))
		continue;
	g_clear_pointer(&service.resident_watch, g_hash_table_unref);
	g_clear_pointer(&service.watch.threads, g_hash_table_unref);
}

void collector_run(struct collector *collector)
{
	service_give(collector, (struct service){0});
}

void collector_outlast(struct collector *collector, pid_t program)
{
	service_give(collector, (struct service){.outlasts = true, .program = program});
}

void collector_stop(struct collector *collector)
{
	collector->is_stopping = true;
	collector->spool->control.doorbell++;
	syscall(SYS_futex, &collector->spool->control.doorbell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void gap_note(uint32_t off, void *collector)
{
	struct stream_writer *writer = collector_definitions_open(collector);

	WRITE_DEFINITION(writer, clock_now_fenced(), capture_off, off);
	collector_definitions_close(collector, writer);
}

void collector_pause(struct collector *collector, bool paused)
{
	collector->spool->control.paused = paused;
	spool_switch(&collector->spool->control, gap_note, collector);
}

struct stream_writer *collector_definitions_open(struct collector *collector)
{
	return stream_writer_open(g_byte_array_new(),
				  (struct block_owner){.stream = spool_new_id(&collector->spool->control),
						       .channel = CHANNEL_DEFINITIONS});
}

void collector_definitions_close(struct collector *collector, struct stream_writer *writer)
{
	g_autoptr(GByteArray) bytes = writer->out;
	MUTEX_SECTION(&collector->lock);

	stream_writer_close(writer);
	g_byte_array_append(collector->unwritten, bytes->data, bytes->len);
	unwritten_store(collector);
}
