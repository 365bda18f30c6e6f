/* The binary interface between annotate.h and the tracer. Programs must not use names that end in an underscore. */
#ifndef TRACERUN_ANNOTATE_ABI_H
#define TRACERUN_ANNOTATE_ABI_H

#include <stddef.h>
#include <stdint.h>

/* Each version only appends to the types below. A tracer serves its own version and every earlier one. */
#define TRACERUN_ANNOTATE_VERSION 1

#ifdef __cplusplus
#define TRACERUN_CAST_(type, value) static_cast<type>(value)
#define TRACERUN_ADDRESS_(pointer) reinterpret_cast<uintptr_t>(pointer)
#define TRACERUN_NULL_ nullptr
extern "C" {
#else
#define TRACERUN_CAST_(type, value) ((type)(value))
#define TRACERUN_ADDRESS_(pointer) ((uintptr_t)(pointer))
#define TRACERUN_NULL_ NULL
#endif

/* An open zone; 0 if it is not being recorded. */
typedef uint32_t tracerun_zone;

struct tracerun_pair_ {
	const char *key;
	uint64_t type; /* a letter of enum tracerun_arg_type */
	uint64_t bits;
};

enum {
	TRACERUN_NOTE_ZONE_ = 0,
	TRACERUN_NOTE_MARKER_ = 1,
	TRACERUN_NOTE_SPAN_ = 2,
	TRACERUN_NOTE_KIND_ = 0xff,
	TRACERUN_NOTE_LITERAL_ = 0x100, /* the name's address identifies its text */
	TRACERUN_NOTE_RAW_ = 0x200,	/* a pointer to char is only an address */
	TRACERUN_PAIRS_MAX_ = 8
};

enum {
	TRACERUN_STEP_WAIT_,
	TRACERUN_STEP_WAIT_SHARED_,
	TRACERUN_STEP_GIVE_UP_,
	TRACERUN_STEP_ACQUIRE_,
	TRACERUN_STEP_ACQUIRE_SHARED_,
	TRACERUN_STEP_RELEASE_,
	TRACERUN_STEP_DESTROY_,
	TRACERUN_STEP_WAIT_OVER_ /* of the thread's last wait; an acquisition may follow */
};

struct tracerun_tracer_ {
	uint64_t categories;
	uint64_t version; /* 0 without a tracer */
	tracerun_zone (*zone_begin)(const char *literal);
	void (*zone_end)(tracerun_zone zone);
	tracerun_zone (*note)(uint32_t what, const char *name, uint32_t color, uint64_t link,
			      const struct tracerun_pair_ *pairs, size_t count);
	void (*span_end)(uint64_t id);
	void (*counter)(const char *name, double value);
	void (*histogram)(const char *name, size_t count, const double *x, const double *y);
	void (*frame)(const char *name);
	void (*thread_name)(const char *name);
	void (*pool_alloc)(const char *pool, const volatile void *address, size_t size);
	void (*pool_free)(const char *pool, const volatile void *address);
	void (*lock_name)(const volatile void *lock, const char *name);
	void (*lock_step)(uint32_t step, const volatile void *lock);
	void (*set_user_mask)(uint64_t mask);
	void (*set_mask)(const char *list);
	void (*set_paused)(int paused);
	void (*flush)(const char *name);
};

/* The tracer's one export. Null if it is not recording, or does not know that version. */
typedef const struct tracerun_tracer_ *tracerun_attach_function_(uint32_t version);

#ifdef __cplusplus
#define TRACERUN_INLINE_ static inline __attribute__((always_inline, unused, no_instrument_function))
#else
/* C does not let an inline function of the program's call a static one. */
#define TRACERUN_INLINE_ extern inline __attribute__((gnu_inline, always_inline, no_instrument_function))
#endif

#ifdef TRACERUN_DISABLE
/* Never defined: the compiler checks the arguments, and then drops the code. */
extern const struct tracerun_tracer_ *tracerun_tracer_;
#define TRACERUN_TEST_(mask) (sizeof(mask) == 0)
#define TRACERUN_TRACED_ 0
#define TRACERUN_SCOPED_(begin) __attribute__((unused)) const tracerun_zone TRACERUN_UNIQUE_(__COUNTER__) = begin
#define tracerun_zone_end_(zone) TRACERUN_CAST_(void, zone)
#else
/* Each executable and library has one of these, which its first constructor sets. */
extern __attribute__((visibility("hidden"))) const struct tracerun_tracer_ *tracerun_tracer_;
static struct tracerun_tracer_ tracerun_no_tracer_;
/* NOLINTNEXTLINE(misc-definitions-in-headers): weak, so that there is nothing to link */
__attribute__((weak)) const struct tracerun_tracer_ *tracerun_tracer_ = &tracerun_no_tracer_;

extern __attribute__((weak, visibility("default"))) tracerun_attach_function_ tracerun_annotate_attach;

static __attribute__((constructor(101))) void tracerun_attach_(void)
{
	tracerun_attach_function_ *attach;
	const struct tracerun_tracer_ *tracer;

#if defined(__x86_64__) && defined(__LP64__) && !defined(__PIC__)
	/* In position-dependent code the linker would settle a plain weak reference as null. */
	__asm__(".weak tracerun_annotate_attach\n\t"
		"{movq tracerun_annotate_attach@GOTPCREL(%%rip), %0"
		"|mov %0, QWORD PTR tracerun_annotate_attach@GOTPCREL[rip]}"
		: "=r"(attach));
#else
	attach = tracerun_annotate_attach;
#endif
	tracer = attach ? attach(TRACERUN_ANNOTATE_VERSION) : TRACERUN_NULL_;
	if (tracer)
		tracerun_tracer_ = tracer;
}

#define TRACERUN_TEST_(mask)                                                                                           \
	__builtin_expect((__atomic_load_n(&tracerun_tracer_->categories, __ATOMIC_RELAXED) & (mask)) != 0, 0)
#define TRACERUN_TRACED_ (tracerun_tracer_->version != 0)
#define TRACERUN_SCOPED_(begin)                                                                                        \
	__attribute__((cleanup(tracerun_scope_end_), unused)) const tracerun_zone TRACERUN_UNIQUE_(__COUNTER__) = begin

TRACERUN_INLINE_ void tracerun_zone_end_(tracerun_zone zone)
{
	if (__builtin_expect(zone != 0, 0))
		tracerun_tracer_->zone_end(zone);
}

TRACERUN_INLINE_ void tracerun_scope_end_(const tracerun_zone *zone)
{
	tracerun_zone_end_(*zone);
}
#endif

/* The tracer finds the annotation's line by its return address, so no call to it may become a jump. */
TRACERUN_INLINE_ tracerun_zone tracerun_opened_(tracerun_zone zone)
{
	__asm__ __volatile__("");
	return zone;
}

#ifdef __cplusplus
}
#endif

#define TRACERUN_UNIQUE_(number) TRACERUN_JOIN_(tracerun_zone_, number)
#define TRACERUN_JOIN_(left, right) left##right
#define TRACERUN_WHEN_(condition, call)                                                                                \
	do {                                                                                                           \
		if (condition) {                                                                                       \
			call;                                                                                          \
			__asm__ __volatile__("");                                                                      \
		}                                                                                                      \
	} while (0)
#define TRACERUN_IF_(mask, call) TRACERUN_WHEN_(TRACERUN_ENABLED(mask), call)
#define TRACERUN_IF_TRACED_(call) TRACERUN_WHEN_(TRACERUN_TRACED_, tracerun_tracer_->call)
#define TRACERUN_LOCK_STEP_(mask, step, lock)                                                                          \
	TRACERUN_IF_(mask, tracerun_tracer_->lock_step(TRACERUN_STEP_##step##_, lock))

#endif
