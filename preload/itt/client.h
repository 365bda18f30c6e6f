/*
 * The structures that ittnotify's static part shares with a collector. Only the members that we read are named.
 * The "wide" names are null on Linux.
 */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct itt_id {
	uint64_t address, extra, reserved;
};

struct itt_domain {
	volatile int flags; /* the client drops the domain's calls while this is 0 */
	const char *name;
	void *rest[4];
};

struct itt_string {
	const char *text;
	void *rest[4];
};

enum itt_type { ITT_UNKNOWN, ITT_U64, ITT_S64, ITT_U32, ITT_S32, ITT_U16, ITT_S16, ITT_FLOAT, ITT_DOUBLE };

struct itt_counter {
	const char *name, *wide_name, *domain, *wide_domain;
	int type;
	void *rest[4];
};

struct itt_histogram {
	const struct itt_domain *domain;
	const char *name, *wide_name;
	int x_type, y_type;
	void *rest[3];
};

struct itt_counter_context {
	const struct itt_counter *counter;
	int type;
	const char *text, *wide_text;
	uint64_t number;
	void *extras[2];
	const struct itt_counter_context *next;
};

struct itt_clock {
	uint64_t frequency_and_base[2];
	void (*read)(uint64_t frequency_and_base[2], void *data);
	void *data, *extras[2];
	struct itt_clock *next;
};

struct itt_slot {
	const char *name; /* null ends the list */
	void **function, *first_function, *null_function;
	int group;
};

struct itt_global {
	uint64_t magic_and_versions[4];
	long states[3];
	pthread_mutex_t mutex;
	void *library, *error_handler, *path;
	const struct itt_slot *slots;
	void *lists[6];
	unsigned processor_trace;
	/* Older clients end here, or after the first of these. Only their slots' names tell which. */
	void *histograms;
	const struct itt_counter_context *counter_contexts;
};

/* Fills in the slots that the preloaded library serves. */
void tracerun_itt_attach(const struct itt_global *client);
