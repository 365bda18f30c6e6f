// All 24 macros of GTS's tracing interface, used as GTS uses them.
#include <tracerun/gts.h>

#include <atomic>
#include <mutex>

namespace CaptureMask
{
enum Type : uint64_t { WORKERS = 0x3, USER = 0x400 };
}
namespace Color
{
enum Type : uint32_t { Gold = 0xffd700 };
}
using CaptureMask::USER;
using Color::Gold;

class SpinLock
{
	std::atomic<bool> taken{false};

      public:
	bool try_lock()
	{
		return !taken.exchange(true);
	}
	void lock()
	{
		while (!try_lock())
			continue;
	}
	void unlock()
	{
		taken = false;
	}
};

static struct {
	GTS_TRACE_MUTEX(std::mutex, queue);
	GTS_TRACE_MUTEX(SpinLock, spin);
} locks;

int main(int argc, char **)
{
	static char block[64] = "not a string";

	GTS_TRACE_INIT;
	GTS_TRACE_NAME_THREAD(USER, argc, "WorkerThread_%d_%d", 0, 7);
	GTS_TRACE_FRAME_MARK(USER);
	{
		GTS_TRACE_SCOPED_ZONE(USER, Gold, "level %d", 3);
		GTS_TRACE_SCOPED_ZONE_P0(USER, Gold, argc > 1 ? "S" : "P");
		GTS_TRACE_SCOPED_ZONE_P1(USER, Gold, "100%s", block);
		GTS_TRACE_SCOPED_ZONE_P2(USER, Gold, "two", 0, true);
		GTS_TRACE_SCOPED_ZONE_P3(USER, Gold, "three", -1, uint16_t{2}, sizeof(block));
		std::lock_guard<GTS_TRACE_MUTEX_TYPE(std::mutex)> outer(locks.queue);
		std::lock_guard<GTS_TRACE_MUTEX_TYPE(SpinLock)> inner(locks.spin);
	}
	GTS_TRACE_ZONE_MARKER(USER, Gold, "50%%");
	GTS_TRACE_ZONE_MARKER_P0(USER, Gold, "m0");
	GTS_TRACE_ZONE_MARKER_P1(USER, Gold, "m1", 1);
	GTS_TRACE_ZONE_MARKER_P2(USER, Gold, "m2", 1, 2);
	GTS_TRACE_ZONE_MARKER_P3(USER, Gold, "m3", 1, 2, 3);
	GTS_TRACE_PLOT(USER, 42, "tasks");
	GTS_TRACE_ALLOC(USER, block, 61, "bin %d", 1);
	GTS_TRACE_FREE(USER, block, "bin %d", 1);
	for (int round = 0; round < 2; round++) {
		GTS_TRACE_WAIT_FOR_LOCK_START(USER, block, "gate %d", 1);
		GTS_TRACE_WAIT_FOR_END(USER);
	}
	GTS_TRACE_LOCK_ACQUIRED(USER, block, "gate %d", 1);
	GTS_TRACE_LOCK_RELEASED(USER, block);
	GTS_TRACE_SET_CAPTURE_MASK(CaptureMask::WORKERS);
	GTS_TRACE_ZONE_MARKER_P0(USER, Gold, "masked");
	GTS_TRACE_DUMP("fail.txt");
}
