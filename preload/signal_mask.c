/* libunwind blocks signals around each of its locks, which is most of its time. In our calls they are blocked already.
 */
#include "preload/wrap.h"

#include <signal.h>

WRAP(int, sigprocmask, int how, const sigset_t *set, sigset_t *old)
{
	return this_thread.muted & MUTED_UNWINDING ? 0 : REAL(sigprocmask)(how, set, old);
}
