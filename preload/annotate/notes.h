/* Writes annotations' events, for the macros and for ITT alike. The caller has asked capturing(). */
#pragma once

#include "preload/annotate/intern.h"

#include <tracerun/args.h>

/* The tracer is not its own client. */
#define TRACERUN_DISABLE
#include <tracerun/annotate-abi.h>

/* What a zone, span or marker says. */
struct note {
	const void *call; /* the return address in the program */
	const char *name, *domain;
	enum tracerun_paradigm paradigm;
	uint32_t color;
	bool is_literal, is_raw; /* see TRACERUN_NOTE_LITERAL_ and TRACERUN_NOTE_RAW_ */
	uint64_t link;
	const struct tracerun_pair_ *pairs;
	size_t count;
};

/* Once a module is unloaded, its addresses can come to mean other things. */
ALWAYS_INLINE uint64_t place_key(const void *call, uint64_t name)
{
	uint64_t unloads = atomic_load_explicit(&modules_unloaded, memory_order_relaxed);

	return (name ^ unloads << 47) * 0x8bb84b93962eacc9ULL ^ (uintptr_t)call;
}

/* The zone's stack in the high half, and its region in the low. */
uint64_t zone_place(const struct note *note);

/* These return the region for zone_end. The first is for a literal name with nothing else, and asks capturing(). */
uint32_t zone_begin_plain(const char *literal);
uint32_t zone_begin(const struct note *note);
void zone_end(uint32_t region);

void span_begin(const struct note *note, uint64_t span);
/* Also writes during a pause, and needs no capturing(). */
void span_end(uint64_t span);
void marker_record(const struct note *note);
void metadata_record(uint64_t link, const char *scope, const struct tracerun_pair_ *pairs, size_t count);

void counter_record(const char *name, const char *domain, double value);
/* The times are ticks. */
void frame_record(const char *name, uint64_t begin, uint64_t end);

/* An array of numbers, with the function that reads one. A null array counts from 0. */
struct numbers {
	const void *items;
	int type;
	double (*read)(const void *items, int type, size_t index);
};
void histogram_record(const char *name, const char *domain, size_t count, struct numbers x, struct numbers y);

/* Names are recorded during a pause too, since they are not said again. These need no capturing(). */
void thread_name_record(uint32_t capture, const char *name);
void lock_name_record(uint32_t capture, const volatile void *lock, const char *name);

/* Whether the run records this at all, paused or not. */
ALWAYS_INLINE bool wanted(uint32_t capture)
{
	return capturing(CAPTURE_LIFE) && gate.capture & ~this_thread.muted & capture;
}
