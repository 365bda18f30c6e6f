#include "core/record/gate.h"

#include "core/record/image.h"
#include "core/record/kernel.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>

struct gate gate;
struct shared_page shared;

bool gate_open(uint32_t wanted)
{
	uint32_t closed = 0;

	if (this_thread.muted & MUTED_STARTING || !atomic_compare_exchange_strong(&gate.started, &closed, 1))
		return false;
	image_start();
	return gate.capture & ~(this_thread.muted | shared.control.off) & wanted;
}

struct quiet quiet_begin(void)
{
	struct quiet quiet = {.error = errno, .muted = this_thread.muted};
	uint64_t all = UINT64_MAX;

	if ((quiet.muted & MUTED_ALL) != MUTED_ALL)
		syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &quiet.signals, sizeof(all));
	this_thread.muted |= MUTED_ALL;
	return quiet;
}

void quiet_end(const struct quiet *quiet)
{
	this_thread.muted = quiet->muted;
	errno = quiet->error;
	if ((quiet->muted & MUTED_ALL) != MUTED_ALL)
		syscall(SYS_rt_sigprocmask, SIG_SETMASK, &quiet->signals, NULL, sizeof(quiet->signals));
}

enum { UNLOCKED, LOCKED, CONTENDED };

void learning_begin(void)
{
	uint32_t state = UNLOCKED;

	if (atomic_compare_exchange_strong(&gate.learning, &state, LOCKED))
		return;
	while (atomic_exchange(&gate.learning, CONTENDED) != UNLOCKED)
		syscall(SYS_futex, &gate.learning, FUTEX_WAIT_PRIVATE, CONTENDED, NULL, NULL, 0);
}

void learning_end(void)
{
	if (atomic_exchange(&gate.learning, UNLOCKED) == CONTENDED)
		syscall(SYS_futex, &gate.learning, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
