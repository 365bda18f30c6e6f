/* How the macros of annotate.h count their "key", value pairs and tell the values' types. */
#ifndef TRACERUN_ANNOTATE_PAIRS_H
#define TRACERUN_ANNOTATE_PAIRS_H

#include "annotate-abi.h"

#define TRACERUN_PAIR_MAKER_(name, type, letter, conversion)                                                           \
	TRACERUN_INLINE_ struct tracerun_pair_ tracerun_##name##_(const char *key, type value) {                       \
		const struct tracerun_pair_ pair = {key, letter, conversion};                                          \
		return pair;                                                                                           \
	}

TRACERUN_INLINE_ uint64_t tracerun_bits_(double value)
{
	uint64_t bits;

	__builtin_memcpy(&bits, &value, sizeof(bits));
	return bits;
}

TRACERUN_PAIR_MAKER_(signed, long long, 'i', TRACERUN_CAST_(uint64_t, value))
TRACERUN_PAIR_MAKER_(unsigned, unsigned long long, 'u', value)
TRACERUN_PAIR_MAKER_(boolean, unsigned, 'b', value)
TRACERUN_PAIR_MAKER_(float, float, 'f', tracerun_bits_(TRACERUN_CAST_(double, value)))
TRACERUN_PAIR_MAKER_(double, double, 'f', tracerun_bits_(value))
TRACERUN_PAIR_MAKER_(long_double, long double, 'f', tracerun_bits_(TRACERUN_CAST_(double, value)))
TRACERUN_PAIR_MAKER_(string, const char *, 's', TRACERUN_ADDRESS_(value))
TRACERUN_PAIR_MAKER_(pointer, const volatile void *, 'p', TRACERUN_ADDRESS_(value))

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

#define TRACERUN_OVERLOAD_(type, maker)                                                                                \
	TRACERUN_INLINE_ tracerun_pair_ tracerun_typed_(const char *key, type value)                                   \
	{                                                                                                              \
		return tracerun_##maker##_(key, value);                                                                \
	}
TRACERUN_OVERLOAD_(bool, boolean)
TRACERUN_OVERLOAD_(int, signed)
TRACERUN_OVERLOAD_(long, signed)
TRACERUN_OVERLOAD_(long long, signed)
TRACERUN_OVERLOAD_(unsigned, unsigned)
TRACERUN_OVERLOAD_(unsigned long, unsigned)
TRACERUN_OVERLOAD_(unsigned long long, unsigned)
TRACERUN_OVERLOAD_(float, float)
TRACERUN_OVERLOAD_(double, double)
TRACERUN_OVERLOAD_(long double, long_double)
TRACERUN_OVERLOAD_(const char *, string)
TRACERUN_OVERLOAD_(const volatile void *, pointer)
TRACERUN_OVERLOAD_(decltype(nullptr), pointer)

template <class Enum, class = typename std::enable_if<std::is_enum<Enum>::value>::type>
TRACERUN_INLINE_ tracerun_pair_ tracerun_typed_(const char *key, Enum value)
{
	return tracerun_typed_(key, +static_cast<typename std::underlying_type<Enum>::type>(value));
}

template <class Result, class... Parameters>
TRACERUN_INLINE_ tracerun_pair_ tracerun_typed_(const char *key, Result (*function)(Parameters...))
{
	return {key, 'p', TRACERUN_ADDRESS_(function)};
}

template <class String>
TRACERUN_INLINE_ auto tracerun_typed_(const char *key, const String &text)
	-> decltype(tracerun_string_(key, text.c_str()))
{
	return tracerun_string_(key, text.c_str());
}

template <size_t count> TRACERUN_INLINE_ const tracerun_pair_ *tracerun_list_(const tracerun_pair_ (&pairs)[count])
{
	return pairs;
}
}
#define TRACERUN_PAIR_(key, value) tracerun_typed_(key, value)
#define TRACERUN_LIST_(count, ...) tracerun_list_<count>({__VA_ARGS__}), count
#else
/* clang-format off */
/* Bit-fields match no type by name. Class 5 is the pointers'. */
#define TRACERUN_PAIR_(key, value)                                                                                     \
	_Generic((value), _Bool: tracerun_boolean_, char *: tracerun_string_, const char *: tracerun_string_,          \
		 unsigned: tracerun_unsigned_, unsigned long: tracerun_unsigned_,                                      \
		 unsigned long long: tracerun_unsigned_,                                                               \
		 float: tracerun_float_, double: tracerun_double_, long double: tracerun_long_double_,                 \
		 default: __builtin_choose_expr(__builtin_classify_type(value) == 5, tracerun_pointer_,                \
						tracerun_signed_))(key, value)
/* clang-format on */
#define TRACERUN_LIST_(count, ...) (const struct tracerun_pair_[]){__VA_ARGS__}, count
#endif

#define TRACERUN_ID_(id) TRACERUN_PAIR_("", id).bits
#define TRACERUN_FIRST_(first, ...) first
#define TRACERUN_SECOND_(...) TRACERUN_SECOND_OF_(__VA_ARGS__)
#define TRACERUN_SECOND_OF_(first, second, ...) second
#define TRACERUN_SPREAD_(...) __VA_ARGS__

/* clang-format off */
/* The number of pairs after the name, or ODD or MANY. The 18th argument is a tag in parentheses, unless the user's. */
#define TRACERUN_PAIR_COUNT_(...)                                                                                      \
	TRACERUN_PICK_(__VA_ARGS__, (~, 8), (~, ODD_), (~, 7), (~, ODD_), (~, 6), (~, ODD_), (~, 5), (~, ODD_),        \
		       (~, 4), (~, ODD_), (~, 3), (~, ODD_), (~, 2), (~, ODD_), (~, 1), (~, ODD_), (~, 0), ~)
#define TRACERUN_PICK_(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, tag, ...)                                 \
	TRACERUN_SECOND_(TRACERUN_SPREAD_ tag, MANY_, ~)
#define TRACERUN_FOR_COUNT_(prefix, count) TRACERUN_JOIN_(prefix, count)

#define TRACERUN_P1_(key, value) TRACERUN_PAIR_(key, value)
#define TRACERUN_P2_(key, value, ...) TRACERUN_PAIR_(key, value), TRACERUN_P1_(__VA_ARGS__)
#define TRACERUN_P3_(key, value, ...) TRACERUN_PAIR_(key, value), TRACERUN_P2_(__VA_ARGS__)
#define TRACERUN_P4_(key, value, ...) TRACERUN_PAIR_(key, value), TRACERUN_P3_(__VA_ARGS__)
#define TRACERUN_P5_(key, value, ...) TRACERUN_PAIR_(key, value), TRACERUN_P4_(__VA_ARGS__)
#define TRACERUN_P6_(key, value, ...) TRACERUN_PAIR_(key, value), TRACERUN_P5_(__VA_ARGS__)
#define TRACERUN_P7_(key, value, ...) TRACERUN_PAIR_(key, value), TRACERUN_P6_(__VA_ARGS__)
#define TRACERUN_P8_(key, value, ...) TRACERUN_PAIR_(key, value), TRACERUN_P7_(__VA_ARGS__)

#define TRACERUN_PAIRS_0(name) TRACERUN_NULL_, 0
#define TRACERUN_PAIRS_1(name, ...) TRACERUN_LIST_(1, TRACERUN_P1_(__VA_ARGS__))
#define TRACERUN_PAIRS_2(name, ...) TRACERUN_LIST_(2, TRACERUN_P2_(__VA_ARGS__))
#define TRACERUN_PAIRS_3(name, ...) TRACERUN_LIST_(3, TRACERUN_P3_(__VA_ARGS__))
#define TRACERUN_PAIRS_4(name, ...) TRACERUN_LIST_(4, TRACERUN_P4_(__VA_ARGS__))
#define TRACERUN_PAIRS_5(name, ...) TRACERUN_LIST_(5, TRACERUN_P5_(__VA_ARGS__))
#define TRACERUN_PAIRS_6(name, ...) TRACERUN_LIST_(6, TRACERUN_P6_(__VA_ARGS__))
#define TRACERUN_PAIRS_7(name, ...) TRACERUN_LIST_(7, TRACERUN_P7_(__VA_ARGS__))
#define TRACERUN_PAIRS_8(name, ...) TRACERUN_LIST_(8, TRACERUN_P8_(__VA_ARGS__))
#define TRACERUN_PAIRS_ODD_(...)                                                                                       \
	_Pragma("GCC error \"tracerun: after the name, each argument is a key and a value\"") TRACERUN_NULL_, 0
#define TRACERUN_PAIRS_MANY_(...)                                                                                      \
	_Pragma("GCC error \"tracerun: too many arguments: at most 8 pairs of a key and a value\"") TRACERUN_NULL_, 0
/* clang-format on */

#define TRACERUN_PLAIN_0 ~, 1
#define TRACERUN_IS_PLAIN_(...)                                                                                        \
	(TRACERUN_SECOND_(TRACERUN_FOR_COUNT_(TRACERUN_PLAIN_, TRACERUN_PAIR_COUNT_(__VA_ARGS__)), 0, ~) &             \
	 TRACERUN_IS_LITERAL_(__VA_ARGS__))
#define TRACERUN_IS_LITERAL_(...) __builtin_constant_p(TRACERUN_FIRST_(__VA_ARGS__, ~))

/* One expression, so that the temporaries among the arguments outlast the call. */
#define TRACERUN_NOTE_(what, color, link, ...)                                                                         \
	tracerun_opened_(tracerun_tracer_->note(                                                                       \
		(what) | (TRACERUN_IS_LITERAL_(__VA_ARGS__) ? TRACERUN_NOTE_LITERAL_ + 0U : 0U),                       \
		TRACERUN_FIRST_(__VA_ARGS__, ~), TRACERUN_CAST_(uint32_t, color), TRACERUN_ID_(link),                  \
		TRACERUN_FOR_COUNT_(TRACERUN_PAIRS_, TRACERUN_PAIR_COUNT_(__VA_ARGS__))(__VA_ARGS__)))

#endif
