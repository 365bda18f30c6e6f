/* The waiters of one lock, and who has held it while they waited. */
#pragma once

#include <glib.h>
#include <tracerun/wait.h>

/*
 * A waiter's place in the queue. It keeps the blame for the time until the next waiter came, so a hold is written
 * down once however many wait, and a wait's blame is that of its turn and all later ones.
 */
struct turn {
	struct turn *earlier, *later;
	uint64_t begin_ns;
	bool is_exclusive;
	GArray *blames; /* or null */
	guint merged_length;
};

struct turns {
	struct turn *first, *last;
};

void turn_join(struct turns *turns, struct turn *turn, uint64_t now_ns);
/* Sets `blames` to those of the turn's whole wait, in the order of time. */
void turn_blames(const struct turn *turn, uint64_t end_ns, GArray *blames);
void turn_leave(struct turns *turns, struct turn *turn);
/* Charges one of `sharers` holders for that time, as far as anyone waited in it. */
void turns_charge(struct turns *turns, struct tracerun_blame holder, uint32_t sharers);
