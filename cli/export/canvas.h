/*
 * A timeline's tracks, slices, counters and arrows, which a painter writes in its format. The canvas applies the
 * filters, and sees to it that the slices of a track nest.
 */
#pragma once

#include "cli/export/details.h"
#include "cli/export/exporter.h"

enum track_kind { TRACK_PROCESS, TRACK_THREAD, TRACK_LANE, TRACK_COUNTER, TRACK_BYTES };

struct track {
	uint64_t id; /* from 1 */
	enum track_kind kind;
	const struct track *parent; /* null for a process */
	char *name;		    /* safe text */
	int32_t pid, tid;	    /* unique in the trace. A lane has a tid that no thread has. */
	uint64_t edge_ns;	    /* the last begin or end of a slice that has length */
	GArray *open;		    /* of a thread: the slices that it is in, outermost first */
	guint begun;		    /* how many of those the painter has seen */
};

struct slice {
	const char *name, *category; /* any bytes, which last as long as the canvas */
	uint64_t begin_ns, end_ns;
	bool is_instant;
	uint32_t stack;
	bool shows_callers;
	GString *details;	      /* may be null */
	uint64_t arrow_out, arrow_in; /* ids, or 0. One leaves an instant, and arrives at a slice's end. */
	uint64_t arrow_in_ns;	      /* when that one left */
	uint64_t link;		      /* the program's id for it, or 0 */
};

/* The slices of a track come properly nested, but not in time order: an instant can lie in the past. */
struct painter {
	void *(*open)(struct exporter *exporter);
	void (*track)(void *state, const struct track *track);
	/* May be null. Instants only end, and a slice's end and details are not known before. */
	void (*begin)(void *state, const struct track *track, const struct slice *slice);
	void (*end)(void *state, const struct track *track, const struct slice *slice);
	void (*count)(void *state, const struct track *track, uint64_t time_ns, double value);
	/* Writes the exporter's notes, and frees the state. */
	void (*close)(void *state);
};

struct canvas *canvas_new(struct exporter *exporter, const struct painter *painter);
void canvas_close(struct canvas *canvas);

/* Whether the filters leave anything of that stretch of the thread. */
bool canvas_shows(const struct canvas *canvas, const struct tracerun_thread *thread, uint64_t begin_ns,
		  uint64_t end_ns);

/* A thread's regions. The canvas takes the details over. */
void canvas_push(struct canvas *canvas, const struct tracerun_thread *thread, struct slice slice);
/* The innermost, or null. It always has details. */
struct slice *canvas_top(struct canvas *canvas, const struct tracerun_thread *thread);
void canvas_pop(struct canvas *canvas, const struct tracerun_thread *thread, uint64_t end_ns);

/* An instant or a finished slice, on the thread. One that would not nest there goes on the thread's "waits" lanes. */
void canvas_draw(struct canvas *canvas, const struct tracerun_thread *thread, struct slice slice);
/* On as many tracks of that name as overlaps need. They are the thread's, or with a null thread the process's. */
void canvas_draw_aside(struct canvas *canvas, const struct tracerun_process *process,
		       const struct tracerun_thread *thread, const char *lanes, struct slice slice);
/* Draws an instant, with an arrow to `target`, which the caller then draws. An arrow needs both ends to be shown. */
void canvas_draw_cause(struct canvas *canvas, const struct tracerun_thread *thread, struct slice instant,
		       const struct tracerun_thread *target_thread, struct slice *target);
/* A series is known by the address of its name, and needs its values in time order. */
void canvas_count(struct canvas *canvas, const struct tracerun_process *process, enum track_kind kind, const char *name,
		  uint64_t time_ns, double value);

/* The two joined by a space. Both must last as long as the canvas, and so does the result. */
const char *canvas_phrase(struct canvas *canvas, const char *first, const char *second);
/* For painters: the stack's place, or its frames on a line each, as safe text. */
GString *stack_text_append(GString *out, struct exporter *exporter, uint32_t stack, bool with_callers);
