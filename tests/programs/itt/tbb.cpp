// Knows nothing of tracing: the ITT calls come from oneTBB.
#include <atomic>
#include <tbb/parallel_for.h>
#include <tbb/scalable_allocator.h>
#include <tbb/spin_mutex.h>

int main()
{
	tbb::spin_mutex mutex;
	int done = 0;

	tbb::parallel_for(0, 200, [&](int) {
		tbb::spin_mutex::scoped_lock lock(mutex);
		scalable_free(scalable_malloc(8)); // libtbbmalloc has a copy of ittnotify of its own
		done++;
	});
	return done != 200;
}
