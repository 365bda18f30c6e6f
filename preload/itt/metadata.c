/* Arguments that are added to a task, or to a wider scope, after it has begun. */
#include "preload/itt/calls.h"

#include <stdarg.h>
#include <stdio.h>

enum { KEY_SIZE = 64 };

static uint64_t real_bits(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

struct tracerun_pair_ number_read(const void *items, int type, size_t index)
{
#define READ(as, c_type, conversion)                                                                                   \
	(struct tracerun_pair_)                                                                                        \
	{                                                                                                              \
		NULL, TRACERUN_ARG_##as, conversion(((const c_type *)items)[index])                                    \
	}
	switch (type) {
	case ITT_S64:
		return READ(SIGNED, int64_t, );
	case ITT_U32:
		return READ(UNSIGNED, uint32_t, );
	case ITT_S32:
		return READ(SIGNED, int32_t, );
	case ITT_U16:
		return READ(UNSIGNED, uint16_t, );
	case ITT_S16:
		return READ(SIGNED, int16_t, );
	case ITT_FLOAT:
		return READ(REAL, float, real_bits);
	case ITT_DOUBLE:
		return READ(REAL, double, real_bits);
	case ITT_U64:
		return READ(UNSIGNED, uint64_t, );
	default: /* of no known size */
		return (struct tracerun_pair_){NULL, TRACERUN_ARG_POINTER, (uintptr_t)items};
	}
#undef READ
}

/* Null for the current task. */
static const char *scope_name(int scope)
{
	static const char *const names[] = {NULL, "global", "process", "thread", NULL, "marker"};

	return (size_t)scope < sizeof(names) / sizeof(*names) ? names[scope] : NULL;
}

/* An array's elements are "key[0]", "key[1]" and so on. */
static void numbers_add(uint64_t link, const char *scope, const char *key, int type, size_t count, const void *items)
{
	struct tracerun_pair_ pairs[TRACERUN_PAIRS_MAX_];
	char keys[TRACERUN_PAIRS_MAX_][KEY_SIZE];

	for (size_t index = 0, used = 0; items && index < count && capturing(CAPTURE_ITT); index++) {
		pairs[used] = number_read(items, type, index);
		pairs[used].key = count == 1 ? key : keys[used];
		if (count > 1)
			snprintf(keys[used], KEY_SIZE, "%.40s[%zu]", key ?: "", index);
		if (++used == TRACERUN_PAIRS_MAX_ || index + 1 == count) {
			metadata_record(link, scope, pairs, used);
			used = 0;
		}
	}
}

/* A length of 0 or -1 means that the text ends by itself. */
static void text_add(uint64_t link, const char *scope, const char *key, const char *text, size_t length)
{
	char cut[TEXT_LIMIT];

	if (!text || !capturing(CAPTURE_ITT))
		return;
	*(char *)mempcpy(cut, text, strnlen(text, length && length < sizeof(cut) ? length : sizeof(cut) - 1)) = '\0';
	metadata_record(link, scope, &(struct tracerun_pair_){key, TRACERUN_ARG_STRING, (uintptr_t)cut}, 1);
}

ITT_CALL(void, metadata_add, domain_handle domain, struct itt_id id, string_handle key, int type, size_t count,
	 const void *items)
{
	(void)domain;
	numbers_add(id_link(id), NULL, string_text(key), type, count, items);
}

ITT_CALL(void, metadata_add_with_scope, domain_handle domain, int scope, string_handle key, int type, size_t count,
	 const void *items)
{
	(void)domain;
	numbers_add(0, scope_name(scope), string_text(key), type, count, items);
}

ITT_CALL(void, metadata_str_add, domain_handle domain, struct itt_id id, string_handle key, const char *text,
	 size_t length)
{
	(void)domain;
	text_add(id_link(id), NULL, string_text(key), text, length);
}

ITT_CALL(void, metadata_str_add_with_scope, domain_handle domain, int scope, string_handle key, const char *text,
	 size_t length)
{
	(void)domain;
	text_add(0, scope_name(scope), string_text(key), text, length);
}

static void formatted_add(uint64_t link, const char *format, va_list values)
{
	char text[1024] = "";
	int error = errno;

	if (format && !itt_thread.has_just_attached && capturing(CAPTURE_ITT))
		vsnprintf(text, sizeof(text), format, values);
	text_add(link, NULL, "text", itt_thread.has_just_attached ? format : text, 0);
	itt_thread.has_just_attached = false;
	errno = error;
}

ITT_CALL(void, formatted_metadata_add, domain_handle domain, string_handle format, ...)
{
	va_list values;

	(void)domain;
	va_start(values, format);
	formatted_add(0, string_text(format), values);
	va_end(values);
}

ITT_CALL(void, formatted_metadata_add_overlapped, domain_handle domain, struct itt_id id, string_handle format, ...)
{
	va_list values;

	(void)domain;
	va_start(values, format);
	formatted_add(id_link(id), string_text(format), values);
	va_end(values);
}
