/* The table of functions, and the exported entries. Their symbol version is hidden, so dlsym finds no MPI in us. */
#include "preload/mpi/call.h"

#define FOURTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) n
#define ARITY(...) FOURTEENTH(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

#define POSITIONS_OF(a, b, c, d, e, f, g, h, i, j, k, l, m, ...)                                                       \
	.a = 1, .b = 2, .c = 3, .d = 4, .e = 5, .f = 6, .g = 7, .h = 8, .i = 9, .j = 10, .k = 11, .l = 12, .m = 13
#define POSITIONS(...) POSITIONS_OF(__VA_ARGS__, _, _, _, _, _, _, _, _, _, _, _, _, _)

#pragma GCC diagnostic ignored "-Woverride-init" /* of the field _ */
#define ROW(name, its_role, handler, fields, ...)                                                                      \
	{.at = {POSITIONS(__VA_ARGS__)},                                                                               \
	 .arity = ARITY(__VA_ARGS__),                                                                                  \
	 .role = TRACERUN_ROLE_##its_role,                                                                             \
	 .profiling_name = "PMPI_" #name,                                                                              \
	 UNPARENTHESISED fields},
const struct function functions[] = {
#include "preload/mpi/functions.def"
};
#undef ROW

#define LIST_1(type) type a
#define LIST_2(type) LIST_1(type), type b
#define LIST_3(type) LIST_2(type), type c
#define LIST_4(type) LIST_3(type), type d
#define LIST_5(type) LIST_4(type), type e
#define LIST_6(type) LIST_5(type), type f
#define LIST_7(type) LIST_6(type), type g
#define LIST_8(type) LIST_7(type), type h
#define LIST_9(type) LIST_8(type), type i
#define LIST_10(type) LIST_9(type), type j
#define LIST_11(type) LIST_10(type), type k
#define LIST_12(type) LIST_11(type), type l
#define LIST_13(type) LIST_12(type), type m
#define LIST(arity, type) LIST_##arity(type)

#define ENTRY(symbol, handler, arity)                                                                                  \
	__asm__(".symver versioned_" #symbol ", " #symbol "@TRACERUN_1");                                              \
	EXPORT int versioned_##symbol(LIST(arity, word))                                                               \
	{                                                                                                              \
		word arguments[1 + (arity > SHORT_ARITY ? LONG_ARITY : SHORT_ARITY)] = {0, LIST(arity, )};             \
		return call_run(arguments, ENTRY_##symbol, handler, WRAPPER_FRAME, __builtin_return_address(0));       \
	}
#define ROW(name, role, handler, fields, ...)                                                                          \
	ENTRY(MPI_##name, handler, ARITY(__VA_ARGS__)) ENTRY(PMPI_##name, handler, ARITY(__VA_ARGS__))
#include "preload/mpi/functions.def" /* NOLINT(readability-duplicate-include) */
