/*
 * A signal does not say whether it was sent to us or to our whole process group, as a terminal, mpirun and killpg
 * send theirs. The program has those already and must not get them twice. So an idle process stands in the group.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid; /* not above 0 if it could not be started */
	int socket;
};

/* Signals must be blocked. `command` is part of main's argv. */
struct witness witness_start(char **command);
/* Whether the signal is pending there. It no longer is afterwards. */
bool witness_also_got(const struct witness *witness, int signal);
void witness_stop(const struct witness *witness);
