/* A tracing backend for Intel's Games Task Scheduler. See tracerun-annotate(3). */
#ifndef TRACERUN_GTS_H
#define TRACERUN_GTS_H

#include "annotate.h"

#include <stdarg.h>
#include <stdio.h>

struct tracerun_text_ {
	char text[256];
};

static inline __attribute__((format(printf, 1, 2), unused)) struct tracerun_text_ tracerun_format_(const char *format,
												   ...)
{
	struct tracerun_text_ result;
	va_list values;

	va_start(values, format);
	if (vsnprintf(result.text, sizeof(result.text), format, values) < 0)
		result.text[0] = '\0';
	va_end(values);
	return result;
}

#define TRACERUN_FORMAT_(...) tracerun_format_(__VA_ARGS__).text
/* GTS passes addresses of any type, which must not be read as strings. */
#define TRACERUN_GTS_NOTE_(what, color, ...) TRACERUN_NOTE_(what | TRACERUN_NOTE_RAW_, color, 0, __VA_ARGS__)
#define TRACERUN_GTS_ZONE_(mask, color, ...)                                                                           \
	TRACERUN_SCOPED_(TRACERUN_ENABLED(mask) ? TRACERUN_GTS_NOTE_(TRACERUN_NOTE_ZONE_, color, __VA_ARGS__) : 0U)
#define TRACERUN_GTS_MARKER_(mask, color, ...)                                                                         \
	TRACERUN_IF_(mask, TRACERUN_GTS_NOTE_(TRACERUN_NOTE_MARKER_, color, __VA_ARGS__))
#define TRACERUN_GTS_LOCK_(mask, step, lock, ...)                                                                      \
	TRACERUN_IF_(mask, const volatile void *const tracerun_lock_ = (lock);                                         \
		     tracerun_tracer_->lock_name(tracerun_lock_, TRACERUN_FORMAT_(__VA_ARGS__));                       \
		     tracerun_tracer_->lock_step(TRACERUN_STEP_##step##_, tracerun_lock_))

#define GTS_TRACE_INIT
#define GTS_TRACE_DUMP(filename) TRACERUN_FLUSH(filename)
#define GTS_TRACE_SET_CAPTURE_MASK(mask) TRACERUN_SET_USER_MASK(mask)
#define GTS_TRACE_FRAME_MARK(mask) TRACERUN_FRAME(mask)
#define GTS_TRACE_PLOT(mask, value, text) TRACERUN_COUNTER(mask, text, value)
/* The named thread is always the calling one. */
#define GTS_TRACE_NAME_THREAD(mask, tid, ...)                                                                          \
	TRACERUN_THREAD_NAME(mask, (TRACERUN_CAST_(void, sizeof(tid)), TRACERUN_FORMAT_(__VA_ARGS__)))

#define GTS_TRACE_SCOPED_ZONE(mask, color, ...) TRACERUN_GTS_ZONE_(mask, color, TRACERUN_FORMAT_(__VA_ARGS__))
#define GTS_TRACE_SCOPED_ZONE_P0(mask, color, text) TRACERUN_GTS_ZONE_(mask, color, text)
#define GTS_TRACE_SCOPED_ZONE_P1(mask, color, text, a) TRACERUN_GTS_ZONE_(mask, color, text, "p1", a)
#define GTS_TRACE_SCOPED_ZONE_P2(mask, color, text, a, b) TRACERUN_GTS_ZONE_(mask, color, text, "p1", a, "p2", b)
#define GTS_TRACE_SCOPED_ZONE_P3(mask, color, text, a, b, c)                                                           \
	TRACERUN_GTS_ZONE_(mask, color, text, "p1", a, "p2", b, "p3", c)

#define GTS_TRACE_ZONE_MARKER(mask, color, ...) TRACERUN_GTS_MARKER_(mask, color, TRACERUN_FORMAT_(__VA_ARGS__))
#define GTS_TRACE_ZONE_MARKER_P0(mask, color, text) TRACERUN_GTS_MARKER_(mask, color, text)
#define GTS_TRACE_ZONE_MARKER_P1(mask, color, text, a) TRACERUN_GTS_MARKER_(mask, color, text, "p1", a)
#define GTS_TRACE_ZONE_MARKER_P2(mask, color, text, a, b) TRACERUN_GTS_MARKER_(mask, color, text, "p1", a, "p2", b)
#define GTS_TRACE_ZONE_MARKER_P3(mask, color, text, a, b, c)                                                           \
	TRACERUN_GTS_MARKER_(mask, color, text, "p1", a, "p2", b, "p3", c)

/* The formatted text names the pool. */
#define GTS_TRACE_ALLOC(mask, address, size, ...) TRACERUN_ALLOC(mask, TRACERUN_FORMAT_(__VA_ARGS__), address, size)
#define GTS_TRACE_FREE(mask, address, ...) TRACERUN_FREE(mask, TRACERUN_FORMAT_(__VA_ARGS__), address)

#define GTS_TRACE_WAIT_FOR_LOCK_START(mask, lock, ...) TRACERUN_GTS_LOCK_(mask, WAIT, lock, __VA_ARGS__)
#define GTS_TRACE_WAIT_FOR_END(mask) TRACERUN_LOCK_STEP_(mask, WAIT_OVER, TRACERUN_NULL_)
#define GTS_TRACE_LOCK_ACQUIRED(mask, lock, ...) TRACERUN_GTS_LOCK_(mask, ACQUIRE, lock, __VA_ARGS__)
#define GTS_TRACE_LOCK_RELEASED(mask, lock) TRACERUN_LOCK_RELEASE(mask, lock)

#if defined(TRACERUN_DISABLE) || !defined(__cplusplus)
#define GTS_TRACE_MUTEX(type, name) type name
#define GTS_TRACE_MUTEX_TYPE(type) type
#else
#define GTS_TRACE_MUTEX(type, name)                                                                                    \
	tracerun_mutex_<type> name                                                                                     \
	{                                                                                                              \
#name                                                                                                  \
	}
#define GTS_TRACE_MUTEX_TYPE(type) tracerun_mutex_<type>

extern "C++" {
/* The standard library's mutexes are recorded anyway, as pthread locks, and only get their variable's name. */
template <class Mutex> class tracerun_mutex_ : public Mutex
{
      public:
	constexpr explicit tracerun_mutex_(const char *name = nullptr) : Mutex(), tracerun_name_(name)
	{
	}

	void lock()
	{
		if (is_native<Mutex>(0) || !TRACERUN_ENABLED(TRACERUN_ALL)) {
			Mutex::lock();
		} else if (!attempt<Mutex>(0)) {
			TRACERUN_LOCK_WAIT(TRACERUN_ALL, this);
			Mutex::lock();
		}
		acquired();
	}

	bool try_lock()
	{
		return Mutex::try_lock() && (acquired(), true);
	}

	void unlock()
	{
		if (!is_native<Mutex>(0))
			TRACERUN_LOCK_RELEASE(TRACERUN_ALL, this);
		Mutex::unlock();
	}

      private:
	const char *tracerun_name_; /* until the trace has it; the mutex guards it */

	template <class M> static constexpr bool is_native(int, typename M::native_handle_type * = nullptr)
	{
		return true;
	}

	template <class M> static constexpr bool is_native(...)
	{
		return false;
	}

	template <class M> auto attempt(int) -> decltype(static_cast<M *>(nullptr)->try_lock())
	{
		return M::try_lock();
	}

	template <class M> bool attempt(...)
	{
		return false;
	}

	void acquired()
	{
		if (!TRACERUN_ENABLED(TRACERUN_ALL))
			return;
		if (tracerun_name_)
			TRACERUN_LOCK_NAME(TRACERUN_ALL, this, tracerun_name_);
		tracerun_name_ = nullptr;
		if (!is_native<Mutex>(0))
			TRACERUN_LOCK_ACQUIRE(TRACERUN_ALL, this);
	}
};
}
#endif

#endif
