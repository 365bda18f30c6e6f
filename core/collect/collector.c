#include "core/collect/collector.h"

#include "format/files.h"
#include "format/part.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A sweep looks for dead processes and samples the others' memory. It comes often at first, for the sake of short runs.
 */
enum { SWEEP_MIN_US = 10000, SWEEP_MAX_US = 200000, SAMPLES_KEPT_US = 2000000 };

int collector_open(struct collector *collector, const struct place *place, uint64_t max_size,
		   struct tracerun_error *error)
{
	g_autofree char *path = g_build_filename(place->trace, place->name, FILE_SPOOL, NULL);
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
		.place = place,
		.path = g_path_get_dirname(path),
		.spool_fd = fd,
		.spool = spool,
		.capacity = MIN(spool->control.capacity, SPOOL_BLOCKS_MAX),
		.max_size = max_size,
		.cut_streams = g_hash_table_new(NULL, NULL),
		.holders = g_array_new(false, true, sizeof(struct block_holder)),
		.context = ZSTD_createCCtx(),
		.block = g_new(struct spool_block, 1),
		.chunk = g_new(struct chunk, 1),
	};
	shelf_open(&collector->shelf, place->part_fd, collector->path);
	return 0;
}

void collector_close(struct collector *collector)
{
	g_free(collector->chunk);
	g_free(collector->block);
	ZSTD_freeCCtx(collector->context);
	g_array_unref(collector->holders);
	g_hash_table_unref(collector->cut_streams);
	shelf_close(&collector->shelf);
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
	uint64_t max = collector->max_size, total = collector->shelf.bytes + chunk_size(chunk);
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

/* False if the block has to stay in the spool. */
static bool block_pack(struct collector *collector, uint32_t index)
{
	const struct spool_block *block = collector->block;
	const struct block_info *info = &block->info;
	bool is_read = block_read(collector, index, block->header, sizeof(block->header));

	if (is_read && !info->extent.count)
		return true;
	if (!is_read || !block_info_is_valid(info) ||
	    !block_read(collector, index, block->fields, info->extent.fields_size) ||
	    !block_read(collector, index, block->times, info->extent.times_size)) {
		collector->is_damaged = true;
		return false;
	}
	chunk_pack(collector->chunk, collector->context, info, block->fields, block->times);
	if (exceeds_max_size(collector, &collector->chunk->header)) {
		spool_count_loss(&collector->spool->control, LOSS_MAX_SIZE, info->extent.count, info->first_time);
		return true;
	}

	int result = shelf_add(&collector->shelf, collector->chunk);

	if (result < 0) {
		collector->write_error = result;
		spool_stop(&collector->spool->control, LOSS_DISK_FULL);
	}
	return result == 0;
}

static void block_collect(struct collector *collector, uint32_t index, bool owner_is_gone)
{
	if (!block_pack(collector, index))
		return;
	if (owner_is_gone || collector->block->last)
		shelf_end_stream(&collector->shelf, collector->block->info.owner.stream);
	g_array_index(collector->holders, struct block_holder, index) = (struct block_holder){0};
	collector->spool->states[index] = BLOCK_FREE;
	collector->spool->control.blocks_freed++;
}

static bool owner_is_dead(struct collector *collector, uint32_t index)
{
	struct block_holder *holder = &g_array_index(collector->holders, struct block_holder, index);
	const struct spool_block *block = collector->block;

	if (!holder->process && block_read(collector, index, block->header, sizeof(block->header)))
		*holder = (struct block_holder){(pid_t)block->pid, block->info.owner.process};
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

	return (left > right) - (left < right);
}

void collector_drain(struct collector *collector, enum drain extent)
{
	uint32_t used = MIN(collector->spool->control.blocks_used, collector->capacity);
	g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(struct waiting_block));
	const struct block_owner *owner = &collector->block->info.owner;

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
}

/* Sweeps and drains until `until`, or until told to stop. */
static void collector_serve(struct collector *collector, gint64 start, gint64 until, GHashTable **resident_sizes)
{
	struct spool_control *control = &collector->spool->control;
	struct stream_writer *samples = collector_definitions_open(collector);
	gint64 now = g_get_monotonic_time(), next_sweep = now + SWEEP_MIN_US;

	for (uint32_t rung = control->doorbell; !collector->is_stopping && now < until; rung = control->doorbell) {
		now = g_get_monotonic_time();

		bool sweeps = now >= next_sweep;

		/* Once the disk is full, trying again only makes sense at the end. */
		if (!collector->write_error)
			collector_drain(collector, sweeps ? DRAIN_DEAD_OWNERS : DRAIN_SEALED);
		if (sweeps && !control->stopped)
			resident_sample(resident_sizes, collector->holders, samples);
		if (sweeps)
			next_sweep = now + CLAMP((now - start) / 32, SWEEP_MIN_US, SWEEP_MAX_US);
		control->collector_asleep = true;
		syscall(SYS_futex, &control->doorbell, FUTEX_WAIT, rung,
			&(struct timespec){.tv_nsec = (next_sweep - now) * 1000}, NULL, 0);
	}
	collector_definitions_close(collector, samples);
}

void collector_run(struct collector *collector)
{
	g_autoptr(GHashTable) resident_sizes = NULL;
	gint64 start = g_get_monotonic_time();

	while (!collector->is_stopping)
		collector_serve(collector, start, g_get_monotonic_time() + SAMPLES_KEPT_US, &resident_sizes);
}

void collector_stop(struct collector *collector)
{
	collector->is_stopping = true;
	collector->spool->control.doorbell++;
	syscall(SYS_futex, &collector->spool->control.doorbell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

struct stream_writer *collector_definitions_open(struct collector *collector)
{
	return stream_writer_open(g_byte_array_new(),
				  (struct block_owner){.stream = spool_new_id(&collector->spool->control),
						       .channel = CHANNEL_DEFINITIONS});
}

int collector_definitions_close(struct collector *collector, struct stream_writer *writer)
{
	g_autoptr(GByteArray) bytes = writer->out;

	stream_writer_close(writer);
	return bytes->len ? shelf_append(&collector->shelf, FILE_DEFINITIONS, bytes->data, bytes->len) : 0;
}
