/* Reads what pack.h writes. Nothing here goes past a field's NUL. */
#include "format/pack.h"

static bool number_unpack(const char **in, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; shift < 7 * PACKED_NUMBER_MAX && **in; shift += 7) {
		uint8_t byte = (uint8_t) * (*in)++;

		*value |= (uint64_t)(byte & 128 ? byte & 127 : byte - 1) << shift;
		if (!(byte & 128))
			return true;
	}
	return false;
}

static bool real_unpack(const char **in, double *value)
{
	uint64_t bits;

	if (!number_unpack(in, &bits))
		return false;
	bits = __builtin_bswap64(bits);
	memcpy(value, &bits, sizeof(bits));
	return true;
}

static bool text_unpack(const char **in, const char **text, size_t *length)
{
	if (!number_unpack(in, length) || strnlen(*in, *length) < *length)
		return false;
	*text = *in;
	*in += *length;
	return true;
}

bool tracerun_arg_next(const char **args, struct tracerun_arg *out)
{
	if (!*args || !**args)
		return false;
	*out = (struct tracerun_arg){.type = (uint8_t) * (*args)++};
	if (!text_unpack(args, &out->key, &out->key_length))
		return false;
	switch (out->type) {
	case TRACERUN_ARG_STRING:
		return text_unpack(args, &out->string, &out->string_length);
	case TRACERUN_ARG_REAL:
		return real_unpack(args, &out->as.real);
	case TRACERUN_ARG_SIGNED:
	case TRACERUN_ARG_UNSIGNED:
	case TRACERUN_ARG_BOOLEAN:
	case TRACERUN_ARG_POINTER:
		if (!number_unpack(args, &out->as.number))
			return false;
		if (out->type == TRACERUN_ARG_SIGNED)
			out->as.number = zigzag_unfold(out->as.number);
		return true;
	}
	return false;
}

bool tracerun_point_next(const char **points, double *x, double *y)
{
	return *points && real_unpack(points, x) && real_unpack(points, y);
}
