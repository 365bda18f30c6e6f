// A second thread ends the process with quick_exit, whose handler allocates.
// status: 5
// marked: 20
#include "hazard.h"

static void handler(void)
{
	mark(10);
}

static void *worker(void *unused)
{
	(void)unused;
	mark(10);
	quick_exit(5);
}

int main(void)
{
	CHECK(at_quick_exit(handler) == 0);
	run_in_thread(worker, NULL);
}
