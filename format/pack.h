/*
 * Packs ARGS and POINTS fields, which are stored as text and so hold no zero byte. An argument is its type's letter,
 * its key and its value; a point is two reals. Uses nothing but libc.
 */
#pragma once

#include "format/varint.h"

#include <tracerun/args.h>

enum { PACKED_NUMBER_MAX = 10, SHORT_TEXT = 24 };

/* Seven bits a byte, lowest first. The last byte has its top bit clear, and is one more than what it stands for. */
static inline char *pack_number(char *out, uint64_t value)
{
	for (; value >= 127; value >>= 7)
		*out++ = (char)(value | 128);
	*out = (char)(value + 1);
	return out + 1;
}

/* Round numbers end in zeros, which cost nothing once the bytes are reversed. */
static inline char *pack_real_bits(char *out, uint64_t bits)
{
	return pack_number(out, __builtin_bswap64(bits));
}

static inline char *pack_real(char *out, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return pack_real_bits(out, bits);
}

/* A text of more than `limit` bytes is cut. */
static inline char *pack_text(char *out, const char *text, size_t limit)
{
	size_t length = 0;

	/* Most are a few letters, which are copied sooner than a call is made. */
	for (; length < SHORT_TEXT && length < limit && text[length]; length++)
		out[length + 1] = text[length];
	if (likely(length < SHORT_TEXT))
		return pack_number(out, length) + length;
	length = strnlen(text, limit);
	return mempcpy(pack_number(out, length), text, length);
}
