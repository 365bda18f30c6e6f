/* Domains, string handles, events' names, threads' names and clocks. */
#include "preload/itt/calls.h"

enum { NAME_MAX_LENGTH = 1024 };

/* Older clients read a domain's flags without testing for null. */
ITT_CALL(domain_handle, domain_create, const char *name)
{
	static struct itt_domain disabled;
	uint64_t key = text_hash(name, OBJECT_DOMAIN);

	return object_find(key)
		       ?: object_intern(key, &(struct itt_domain){1, text_keep(name)}, sizeof(disabled)) ?: &disabled;
}

ITT_CALL(string_handle, string_handle_create, const char *text)
{
	uint64_t key = text_hash(text, OBJECT_STRING);

	return object_find(key) ?: object_intern(key, &(struct itt_string){text_keep(text)}, sizeof(struct itt_string));
}

ITT_CALL(void, thread_set_name, const char *name)
{
	thread_name_record(CAPTURE_ITT, name);
}

static const char *name_cut(char cut[NAME_MAX_LENGTH], const char *name, int length)
{
	size_t limit = length > 0 && length < NAME_MAX_LENGTH ? length : NAME_MAX_LENGTH - 1;

	*(char *)mempcpy(cut, name ?: "", strnlen(name ?: "", limit)) = '\0';
	return cut;
}

ITT_CALL(int, thr_name_set, const char *name, int length)
{
	char cut[NAME_MAX_LENGTH];

	thread_set_name(name_cut(cut, name, length));
	return 0;
}

/* An event's handle is its name's id in the trace. */
ITT_CALL(int, event_create, const char *name, int length)
{
	char cut[NAME_MAX_LENGTH];
	string_handle string = string_handle_create(name_cut(cut, name, length));
	uint32_t event = string && capturing(CAPTURE_LIFE) ? string_intern(cut) : 0;

	if (event)
		object_intern(hash_fold(OBJECT_EVENT, event), string, sizeof(*string));
	return event;
}

static uint64_t event_span(int event)
{
	return hash_fold((uintptr_t)&itt_thread, event);
}

ITT_CALL(int, event_start, int event)
{
	string_handle name = object_find(hash_fold(OBJECT_EVENT, event));

	if (name && capturing(CAPTURE_ITT))
		span_begin(&(struct note){__builtin_return_address(0), name->text, NULL, TRACERUN_PARADIGM_ITT},
			   event_span(event));
	return 0;
}

ITT_CALL(int, event_end, int event)
{
	if (wanted(CAPTURE_ITT))
		span_end(event_span(event));
	return 0;
}

static struct itt_clock *_Atomic clocks;

ITT_CALL(struct itt_clock *, clock_domain_create, void (*read)(uint64_t[2], void *), void *data)
{
	static _Atomic uint64_t count;
	struct itt_clock *clock = object_intern(hash_fold(OBJECT_CLOCK, ++count),
						&(struct itt_clock){.read = read, .data = data}, sizeof(*clock));

	if (!clock || !read)
		return clock;
	read(clock->frequency_and_base, data);
	clock->next = clocks;
	while (!atomic_compare_exchange_weak(&clocks, &clock->next, clock))
		continue;
	return clock;
}

ITT_CALL(void, clock_domain_reset, void)
{
	for (struct itt_clock *clock = clocks; clock; clock = clock->next)
		clock->read(clock->frequency_and_base, clock->data);
}

struct tracerun_pair_ clock_read(const char *key, const struct itt_clock *clock, uint64_t timestamp)
{
	if (clock && clock->frequency_and_base[0])
		timestamp = (__int128)(int64_t)(timestamp - clock->frequency_and_base[1]) * 1000000000 /
			    clock->frequency_and_base[0];
	return (struct tracerun_pair_){key, TRACERUN_ARG_SIGNED, timestamp};
}
