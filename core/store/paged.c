#include "core/store/paged.h"

#include "core/base/bisect.h"
#include "core/base/min_heap.h"
#include "format/files.h"
#include "format/varint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE_WORDS = 1024,
	RECORD_WORDS_MAX = 16,
	PACKED_MAX = (PAGE_WORDS + 1) * VARINT_MAX,
	BUDGET_MIN = 4 << 20,
	SLAB_SIZE = 2 << 20, /* a huge page */
	TAIL_SIZE = 1 << 20,
	EXTENT_SIZE = 4096,
	EXTENTS = 61,
	TINY_PAGE_MAX = 256,
	OPEN_PAGES = 2, /* the last ones, whose keys can still change */
};

struct page {
	GList link; /* in the store's queue; its data is the array */
	uint32_t number;
	uint16_t room; /* in records */
	bool is_dirty, is_in_slab;
	uint64_t words[];
};

struct page_slot {
	struct page *page; /* null while it is only in the file */
	uint64_t first;	   /* the key of its first record, unless it is open and in memory */
	uint64_t offset : 48, size : 16;
};

/* A piece of the file. Short-lived threads leave many tiny pages, which would each cost a system call. */
struct extent {
	uint64_t offset, size;
	uint8_t bytes[EXTENT_SIZE + TINY_PAGE_MAX + sizeof(uint64_t)];
};

struct store {
	GQueue pages; /* the oldest first */
	size_t used, budget, least_budget;
	GSList *slabs;
	struct page *spare; /* in those, linked by `link.data` */
	int file;	    /* -1 until it is needed, or if none can be had */
	uint64_t written;   /* the packed pages go on in `tail`, which keeps them all if the file cannot */
	uint8_t *tail;
	size_t tail_size, tail_room;
	struct extent *extents; /* null until one is read */
};

struct store *store_new(void)
{
	return g_memdup(&(struct store){.budget = BUDGET_MIN, .least_budget = BUDGET_MIN, .file = -1},
			sizeof(struct store));
}

struct store *store_new_small(void)
{
	struct store *store = store_new();

	store->budget = store->least_budget = BUDGET_MIN / 16;
	return store;
}

void store_free(struct store *store)
{
	descriptor_close(&store->file);
	g_slist_free_full(store->slabs, free);
	g_free(store->tail);
	g_free(store->extents);
	g_free(store);
}

void store_expect(struct store *store, size_t arrays)
{
	store->budget = MAX(store->budget, store->least_budget + arrays * PAGE_WORDS * sizeof(uint64_t));
}

/* /tmp is often memory itself. */
static int file_make(void)
{
	const char *directories[] = {g_getenv("TMPDIR"), "/var/tmp", "/tmp"};
	int file = -1;

	for (size_t i = 0; i < G_N_ELEMENTS(directories) && file < 0; i++) {
		g_autofree char *path = g_build_filename(directories[i] ?: "", "tracerun-XXXXXX", NULL);

		if (directories[i] && *directories[i] && (file = mkostemp(path, O_CLOEXEC)) >= 0)
			unlink(path);
	}
	return file;
}

static bool tail_write(struct store *store)
{
	if (store->file < 0)
		store->file = file_make();
	return file_may_reach(store->written + store->tail_size) &&
	       pwrite(store->file, store->tail, store->tail_size, (off_t)store->written) == (ssize_t)store->tail_size;
}

static uint8_t *tail_reserve(struct store *store)
{
	if (store->tail_room - store->tail_size >= PACKED_MAX)
		return store->tail + store->tail_size;
	if (store->tail_size && tail_write(store)) {
		store->written += store->tail_size;
		store->tail_size = 0;
	} else {
		store->tail = g_realloc(store->tail, store->tail_room += MAX(store->tail_room, TAIL_SIZE));
	}
	return store->tail + store->tail_size;
}

static size_t page_length(const struct paged *array, size_t number)
{
	return MIN(array->length - (number << array->shift), 1U << array->shift);
}

static bool is_full_size(const struct paged *array, size_t room)
{
	return room == 1U << array->shift;
}

static size_t page_size(const struct paged *array, size_t room)
{
	return sizeof(struct page) + (is_full_size(array, room) ? PAGE_WORDS : room * array->width) * sizeof(uint64_t);
}

static void spare_add(struct store *store, struct page *page)
{
	page->link.data = store->spare;
	store->spare = page;
}

/* Thousands of lanes touch their pages in turn, and with small pages each touch would miss the TLB. */
static bool belongs_in_slab(const struct paged *array, size_t room)
{
	return is_full_size(array, room) && array->store->budget > 2 * BUDGET_MIN;
}

static struct page *page_allocate(const struct paged *array, size_t room)
{
	struct store *store = array->store;
	size_t size = page_size(array, room);

	if (!belongs_in_slab(array, room))
		return g_malloc(size);
	if (!store->spare) {
		char *slab = aligned_alloc(SLAB_SIZE, SLAB_SIZE);

		if (!slab)
			g_error("failed to allocate %d bytes", SLAB_SIZE);
		madvise(slab, SLAB_SIZE, MADV_HUGEPAGE);
		store->slabs = g_slist_prepend(store->slabs, slab);
		for (size_t i = SLAB_SIZE / size - 1; i; i--)
			spare_add(store, (struct page *)(slab + i * size));
		return (struct page *)slab;
	}

	struct page *page = store->spare;

	store->spare = page->link.data;
	return page;
}

/* A column is its first word, and then each word's difference from the one before, in as many bytes as any needs. */
static uint8_t *column_pack(uint8_t *at, const uint64_t *words, size_t width, size_t count)
{
	uint64_t all = 0;

	for (size_t i = width; i < count; i += width)
		all |= zigzag_fold(words[i] - words[i - width]);

	size_t size = *at++ = all ? (g_bit_storage(all) + 7) / 8 : 0;

	at = varint_put(at, words[0]);
	for (size_t i = width; size && i < count; i += width, at += size)
		memcpy(at, &(uint64_t){zigzag_fold(words[i] - words[i - width])}, sizeof(uint64_t));
	return at;
}

static const uint8_t *column_unpack(const uint8_t *at, uint64_t *words, size_t width, size_t count)
{
	size_t size = *at++;
	uint64_t mask = size ? UINT64_MAX >> (64 - 8 * size) : 0, word, difference;

	at = varint_get(at, &word);
	words[0] = word;
	for (size_t i = width; i < count; i += width, at += size) {
		memcpy(&difference, at, sizeof(difference));
		words[i] = word += zigzag_unfold(difference & mask);
	}
	return at;
}

static void page_pack(struct paged *array, const struct page *page)
{
	struct store *store = array->store;
	uint8_t *start = tail_reserve(store), *at = start;

	for (size_t i = 0; i < array->width; i++)
		at = column_pack(at, page->words + i, array->width, page_length(array, page->number) * array->width);
	array->slots[page->number] = (struct page_slot){
		.first = page->words[0], .offset = store->written + store->tail_size, .size = at - start};
	store->tail_size += at - start;
}

static const uint8_t *file_read(const struct store *store, uint8_t *bytes, size_t size, uint64_t offset)
{
	if (!read_exactly(store->file, bytes, size, offset))
		g_error("cannot read back a temporary file: %s", g_strerror(errno));
	return bytes;
}

static const uint8_t *tiny_page_read(struct store *store, const struct page_slot *slot)
{
	store->extents = store->extents ?: g_new0(struct extent, EXTENTS);

	uint64_t within = slot->offset % EXTENT_SIZE, offset = slot->offset - within;
	struct extent *extent = &store->extents[offset / EXTENT_SIZE % EXTENTS];

	if (extent->offset != offset || extent->size < within + slot->size) {
		extent->offset = offset;
		extent->size = MIN(EXTENT_SIZE + TINY_PAGE_MAX, store->written - offset);
		file_read(store, extent->bytes, extent->size, offset);
	}
	return extent->bytes + within;
}

static void page_unpack(const struct paged *array, struct page *page)
{
	struct store *store = array->store;
	const struct page_slot *slot = &array->slots[page->number];
	uint8_t packed[PACKED_MAX];
	const uint8_t *at = slot->offset >= store->written ? store->tail + (slot->offset - store->written)
			    : slot->size <= TINY_PAGE_MAX  ? tiny_page_read(store, slot)
							   : file_read(store, packed, slot->size, slot->offset);

	for (size_t i = 0; i < array->width; i++)
		at = column_unpack(at, page->words + i, array->width, page_length(array, page->number) * array->width);
}

/* g_queue_unlink reads the neighbours to check them, and waits for two cache misses. */
static void page_unlink(GQueue *pages, const GList *link)
{
	*(link->prev ? &link->prev->next : &pages->head) = link->next;
	*(link->next ? &link->next->prev : &pages->tail) = link->prev;
	pages->length--;
}

static void page_drop(struct page *page)
{
	struct paged *array = page->link.data;

	if (array->hot == page->words) {
		array->hot = NULL;
		array->hot_room = 0;
	}
	page_unlink(&array->store->pages, &page->link);
	array->store->used -= page_size(array, page->room);
	array->slots[page->number].page = NULL;
	if (page->is_in_slab)
		spare_add(array->store, page);
	else
		g_free(page);
}

/* With room for at least this many records. A first page grows by steps, since most arrays stay tiny. */
static struct page *page_load(struct paged *array, size_t number, size_t room)
{
	struct store *store = array->store;
	size_t length = page_length(array, number);

	if (!length && !(number & (number - 1)))
		array->slots = g_renew(struct page_slot, array->slots, MAX(2 * number, 1));
	if (!length)
		array->slots[number] = (struct page_slot){0};
	if (!length && number >= OPEN_PAGES && array->slots[number - OPEN_PAGES].page)
		array->slots[number - OPEN_PAGES].first = array->slots[number - OPEN_PAGES].page->words[0];
	room = number ? 1U << array->shift : MIN(MAX(room + room / 2, length), 1U << array->shift);

	struct page *old = array->slots[number].page, *page = page_allocate(array, room);

	*page = (struct page){
		.link.data = array, .number = number, .room = room, .is_in_slab = belongs_in_slab(array, room)};
	if (old) {
		memcpy(page->words, old->words, length * array->width * sizeof(uint64_t));
		page_drop(old);
	} else if (length) {
		page_unpack(array, page);
	}
	while (store->used > store->budget) {
		struct page *oldest = (struct page *)g_queue_peek_head_link(&store->pages);
		const char *next = (char *)oldest->link.next;

		if (oldest->is_dirty)
			page_pack(oldest->link.data, oldest);
		page_drop(oldest);
		for (size_t at = 0; next && at < page_size(array, room); at += 64)
			__builtin_prefetch(next + at);
	}
	store->used += page_size(array, room);
	g_queue_push_tail_link(&store->pages, &page->link);
	return array->slots[number].page = page;
}

void page_heat(struct paged *array, size_t number, size_t room)
{
	struct page *page = page_length(array, number) ? array->slots[number].page : NULL;

	if (!page || page->room < room)
		page = page_load(array, number, room);
	page->is_dirty |= room > 0;
	array->hot = page->words;
	array->hot_number = number;
	array->hot_room = page->is_dirty ? page->room : 0;
}

struct paged paged_new(struct store *store, size_t record_size)
{
	size_t width = record_size / sizeof(uint64_t);

	return (struct paged){.store = store, .width = width, .shift = g_bit_storage(PAGE_WORDS / width) - 1};
}

static size_t page_count(const struct paged *array)
{
	return array->length ? ((array->length - 1) >> array->shift) + 1 : 0;
}

void paged_truncate(struct paged *array, size_t length)
{
	size_t had = page_count(array);

	array->length = MIN(array->length, length ? ((length - 1) | ((1U << array->shift) - 1)) + 1 : 0);
	for (size_t i = page_count(array); i < had; i++)
		if (array->slots[i].page)
			page_drop(array->slots[i].page);
}

void paged_clear(struct paged *array)
{
	paged_truncate(array, 0);
	g_clear_pointer(&array->slots, g_free);
	array->is_unsorted = false;
}

void paged_move(struct paged *to, struct paged *from)
{
	for (size_t i = 0; i < page_count(from); i++)
		if (from->slots[i].page)
			from->slots[i].page->link.data = to;
	paged_clear(to);
	*to = *from;
	*from = paged_new(to->store, to->width * sizeof(uint64_t));
}

static struct min_heap_entry entry_of(const void *record, size_t index)
{
	struct min_heap_entry entry = {.item = GSIZE_TO_POINTER(index)};

	memcpy(&entry, record, offsetof(struct min_heap_entry, item));
	return entry;
}

static bool record_precedes(const void *a, const void *b)
{
	struct min_heap_entry left = entry_of(a, 0), right = entry_of(b, 0);

	return min_heap_precedes(&left, &right);
}

/* Sinks the record into the page that ends at `end`, if it belongs there. Returns whether it is now that page's first.
 */
static bool page_insert(struct paged *array, size_t end, const void *record)
{
	size_t size = array->width * sizeof(uint64_t), before = (end - 1) & ((1U << array->shift) - 1);
	uint8_t *last = paged_at(array, end - 1, true), *at = last;

	for (; before && record_precedes(record, at - size); before--)
		at -= size;
	if (at != last)
		memmove(at + size, at, last - at);
	memcpy(at, record, size);
	return !before;
}

/* It looks no further back than the page before the last. */
void paged_insert(struct paged *array, const void *record)
{
	size_t size = array->width * sizeof(uint64_t), first = array->length >> array->shift << array->shift;
	uint64_t displaced[RECORD_WORDS_MAX];

	paged_extend(array);
	if (!page_insert(array, array->length, record) || !first || array->is_unsorted ||
	    !record_precedes(record, memcpy(displaced, paged_at(array, first - 1, false), size)))
		return;
	memcpy(paged_at(array, first, true), displaced, size);
	if (page_insert(array, first, record) && first >> array->shift > 1)
		array->is_unsorted = record_precedes(record, paged_at(array, first - (1U << array->shift) - 1, false));
}

void paged_discard(struct paged *array, size_t index)
{
	struct page_slot *slot = &array->slots[index >> array->shift];

	if (!((index + 1) & ((1U << array->shift) - 1)) && slot->page) {
		slot->first = slot->page->words[0];
		page_drop(slot->page);
	}
}

/* A k-way merge of the pages, which needs in memory only those whose keys overlap. */
void paged_sort(struct paged *array)
{
	if (!array->is_unsorted)
		return;

	size_t size = array->width * sizeof(uint64_t);
	struct paged sorted = paged_new(array->store, size);
	struct min_heap heap = {g_new(struct min_heap_entry, page_count(array)), 0};
	uint64_t record[RECORD_WORDS_MAX];

	for (size_t index = 0; index < array->length; index += 1U << array->shift) {
		const struct page_slot *slot = &array->slots[index >> array->shift];

		min_heap_push(&heap, entry_of((uint64_t[]){slot->page ? slot->page->words[0] : slot->first, 0}, index));
	}
	while (heap.size) {
		size_t index = GPOINTER_TO_SIZE(heap.entries->item);
		struct min_heap_entry entry = entry_of(memcpy(record, paged_at(array, index, false), size), index);

		/* A page enters by its key alone, so that it need not be loaded before its turn. */
		if (entry.tie != heap.entries->tie) {
			min_heap_replace_top(&heap, entry);
			continue;
		}
		memcpy(paged_extend(&sorted), record, size);
		if (++index < array->length && index & ((1U << array->shift) - 1)) {
			min_heap_replace_top(&heap, entry_of(paged_at(array, index, false), index));
			continue;
		}
		paged_discard(array, index - 1);
		min_heap_pop(&heap);
	}
	g_free(heap.entries);
	paged_move(array, &sorted);
}

static bool page_begins_below(const struct paged *array, size_t number, uint64_t key)
{
	const struct page_slot *slot = &array->slots[number];

	return (slot->page && number + OPEN_PAGES >= page_count(array) ? slot->page->words[0] : slot->first) < key;
}

/* Most guesses are so close that no other page need be looked at. */
static bool is_near(const struct paged *array, size_t number, size_t guess, uint64_t key)
{
	size_t near = MIN((guess & ((1U << array->shift) - 1)) + 8, page_length(array, number) - 1);

	return array->hot && array->hot_number == number && array->hot[near * array->width] >= key &&
	       array->hot[(near - MIN(near, 16)) * array->width] < key;
}

size_t paged_search(struct paged *array, uint64_t key, size_t guess)
{
	if (!array->length)
		return 0;

	size_t pages = page_count(array), number = MIN(guess >> array->shift, pages - 1), width = array->width;

	if (!is_near(array, number, guess, key) && (!page_begins_below(array, number, key) ||
						    (number + 1 < pages && page_begins_below(array, number + 1, key))))
		number = BISECT(i, 1, pages, page_begins_below(array, i, key)) - 1;

	size_t first = number << array->shift, length = page_length(array, number);
	size_t low = CLAMP(guess, first, first + length) - first, high = low;
	const uint64_t *words = paged_at(array, first, false);

	for (size_t stride = 1; low && words[(low - 1) * width] >= key; stride *= 2) {
		high = low - 1;
		low -= MIN(stride, low);
	}
	for (size_t stride = 1; high < length && words[high * width] < key; stride *= 2) {
		low = high + 1;
		high = MIN(high + stride, length);
	}
	return first + BISECT(i, low, high, words[i * width] < key);
}
