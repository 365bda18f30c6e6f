/*
 * The collector's functions. Objects are always identified by their names and never written to, so those that a
 * client made before it attached, or that another copy of ittnotify made, need no adopting.
 */
#pragma once

#include "preload/annotate/notes.h"
#include "preload/itt/client.h"

struct itt_call {
	const char *name;
	void *function;
};

/* Serves `__itt_NAME` with a function. */
#define ITT_SERVE(name, function)                                                                                      \
	static const struct itt_call call_##name                                                                       \
		__attribute__((section("tracerun_itt"), used, aligned(8))) = {"__itt_" #name, function}
#define ITT_CALL(type, name, ...)                                                                                      \
	static type name(__VA_ARGS__);                                                                                 \
	ITT_SERVE(name, name);                                                                                         \
	static type name(__VA_ARGS__)

/* Every call on a domain has one, which may be null. */
typedef const struct itt_domain *domain_handle;
typedef const struct itt_string *string_handle;

struct itt_thread {
	const struct task *task; /* the innermost open one */
	uint32_t tasks_too_deep;
	bool has_just_attached; /* the call that attaches a client loses its variadic arguments */
};

extern HIDDEN THREAD_LOCAL struct itt_thread itt_thread;

static inline const char *domain_name(domain_handle domain)
{
	return domain ? domain->name : NULL;
}

static inline const char *string_text(string_handle string)
{
	return string ? string->text : NULL;
}

/* 0 for the null id, and the object's address for one that is no more than that. */
static inline uint64_t id_link(struct itt_id id)
{
	return id.extra || id.reserved ? hash_fold(hash_fold(id.address, id.extra), id.reserved) : id.address;
}

/* One element of an array of that type. */
struct tracerun_pair_ number_read(const void *items, int type, size_t index);
/* A reading of the client's own clock, as an argument. */
struct tracerun_pair_ clock_read(const char *key, const struct itt_clock *clock, uint64_t timestamp);
void counter_describe(const struct itt_counter *counter, int type, const char *text, uint64_t number);
