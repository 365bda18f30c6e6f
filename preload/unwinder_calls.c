/* What libunwind asks of libc while it works for us, and is better off without. */
#include "preload/wrap.h"

#include <signal.h>
#include <unistd.h>

/* It blocks signals around each of its locks, which is most of its time. In our calls they are blocked already. */
WRAP(int, sigprocmask, int how, const sigset_t *set, sigset_t *old)
{
	return this_thread.muted & MUTED_UNWINDING ? 0 : REAL(sigprocmask)(how, set, old);
}

/* It would open a pipe, to probe memory with. Our accessors never use it, and the program would notice it. */
WRAP(int, pipe2, int ends[2], int flags)
{
	if (unlikely(this_thread.muted & MUTED_UNWINDING)) {
		errno = EMFILE;
		return -1;
	}
	return REAL(pipe2)(ends, flags);
}
