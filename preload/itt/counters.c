/* Counters and histograms. */
#include "preload/itt/calls.h"

struct counter {
	struct itt_counter handle;
	_Atomic uint64_t value; /* what increments start from */
};

typedef const struct itt_counter *counter_handle;

static double real_read(const void *items, int type, size_t index)
{
	struct tracerun_pair_ number = number_read(items, type, index);
	double real;

	memcpy(&real, &number.bits, sizeof(real));
	return number.type == TRACERUN_ARG_REAL	    ? real
	       : number.type == TRACERUN_ARG_SIGNED ? (double)(int64_t)number.bits
						    : (double)number.bits;
}

ITT_CALL(struct counter *, counter_create_typed, const char *name, const char *domain, int type)
{
	uint64_t key = text_hash(name, text_hash(domain, OBJECT_COUNTER + ((uint64_t)type << 8)));

	return object_find(key)
		       ?: object_intern(
				  key,
				  &(struct counter){{text_keep(name), NULL, text_keep(domain), NULL, type ?: ITT_U64}},
				  sizeof(struct counter));
}

ITT_CALL(struct counter *, counter_create, const char *name, const char *domain)
{
	return counter_create_typed(name, domain, ITT_U64);
}

ITT_CALL(struct counter *, counter_create_v3, domain_handle domain, const char *name, int type)
{
	return counter_create_typed(name, domain_name(domain), type);
}

/* The handle may be the client's own. */
static struct counter *counter_of(counter_handle handle)
{
	return handle ? counter_create_typed(handle->name, handle->domain, handle->type) : NULL;
}

/* Counting goes on through a pause. */
static void counter_add(struct counter *counter, uint64_t amount)
{
	int64_t value = counter ? atomic_fetch_add(&counter->value, amount) + amount : 0;

	if (counter && capturing(CAPTURE_ITT))
		counter_record(counter->handle.name, counter->handle.domain, (double)value);
}

#define COUNTER_STEPS(direction, sign)                                                                                 \
	ITT_CALL(void, counter_##direction##_delta, counter_handle handle, uint64_t amount)                            \
	{                                                                                                              \
		counter_add(counter_of(handle), sign amount);                                                          \
	}                                                                                                              \
	ITT_CALL(void, counter_##direction, counter_handle handle)                                                     \
	{                                                                                                              \
		counter_##direction##_delta(handle, 1);                                                                \
	}                                                                                                              \
	ITT_CALL(void, counter_##direction##_delta_v3, domain_handle domain, string_handle name, uint64_t amount)      \
	{                                                                                                              \
		counter_add(counter_create(string_text(name), domain_name(domain)), sign amount);                      \
	}                                                                                                              \
	ITT_CALL(void, counter_##direction##_v3, domain_handle domain, string_handle name)                             \
	{                                                                                                              \
		counter_##direction##_delta_v3(domain, name, 1);                                                       \
	}

COUNTER_STEPS(inc, +)
COUNTER_STEPS(dec, -)

ITT_CALL(void, counter_set_value, counter_handle handle, const void *value)
{
	struct counter *counter = counter_of(handle);

	if (!counter || !value)
		return;

	struct tracerun_pair_ number = number_read(value, counter->handle.type, 0);

	if (number.type != TRACERUN_ARG_REAL)
		counter->value = number.bits;
	if (capturing(CAPTURE_ITT))
		counter_record(handle->name, handle->domain, real_read(value, counter->handle.type, 0));
}
ITT_SERVE(counter_set_value_v3, counter_set_value);

ITT_CALL(void, counter_set_value_ex, counter_handle handle, const struct itt_clock *clock, uint64_t timestamp,
	 const void *value)
{
	(void)clock, (void)timestamp;
	counter_set_value(handle, value);
}

ITT_CALL(void, counter_destroy, counter_handle handle)
{
	struct counter *counter = counter_of(handle);

	if (counter)
		counter->value = 0;
}

enum { CONTEXT_LAST_TEXT = 7 };

void counter_describe(counter_handle counter, int type, const char *text, uint64_t number)
{
	static const char *const keys[] = {
		[1] = "name",  [3] = "device",	  [5] = "units", [7] = "pci_address", [9] = "tid",
		"max_value",   "is_bandwidth",	  "is_latency",	 "is_occupancy",      "is_on_thread",
		"is_absolute", "is_instructions", "is_cycles"};

	if (!counter || (size_t)type >= sizeof(keys) / sizeof(*keys) || !keys[type] || !wanted(CAPTURE_ITT))
		return;

	const struct tracerun_pair_ pairs[] = {
		{"counter", TRACERUN_ARG_STRING, (uintptr_t)counter->name},
		type <= CONTEXT_LAST_TEXT ? (struct tracerun_pair_){keys[type], TRACERUN_ARG_STRING, (uintptr_t)text}
					  : (struct tracerun_pair_){keys[type], TRACERUN_ARG_UNSIGNED, number}};

	metadata_record(0, "counter", pairs, 2);
}

struct context {
	int type;
	const void *value;
};

ITT_CALL(void, bind_context_metadata_to_counter, counter_handle counter, size_t count, const struct context *items)
{
	for (const struct context *item = items; items && item < items + count; item++)
		if (item->value)
			counter_describe(counter, item->type, item->value,
					 item->type > CONTEXT_LAST_TEXT ? *(const uint64_t *)item->value : 0);
}

ITT_CALL(struct itt_histogram *, histogram_create, domain_handle domain, const char *name, int x_type, int y_type)
{
	uint64_t key =
		text_hash(name, hash_fold(hash_fold(OBJECT_HISTOGRAM, (uintptr_t)domain), x_type * 256U + y_type));

	return object_find(key)
		       ?: object_intern(key, &(struct itt_histogram){domain, text_keep(name), NULL, x_type, y_type},
					sizeof(struct itt_histogram));
}

ITT_CALL(void, histogram_submit, const struct itt_histogram *histogram, size_t count, const void *x, const void *y)
{
	if (histogram && capturing(CAPTURE_ITT))
		histogram_record(histogram->name, domain_name(histogram->domain), count,
				 (struct numbers){histogram->x_type ? x : NULL, histogram->x_type, real_read},
				 (struct numbers){y, histogram->y_type ?: ITT_U64, real_read});
}
