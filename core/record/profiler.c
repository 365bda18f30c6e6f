#include "core/record/profiler.h"

#include "core/record/cpu_time.h"
#include "core/record/kernel.h"
#include "core/record/pool.h"
#include "core/record/stack.h"

#include <errno.h>
#include <sys/auxv.h>
#include <time.h>

/* The kernel looks at the timer only at its tick, so nearly every tick that finds the thread running is a sample. */
static const struct itimerspec running = {.it_interval.tv_nsec = 900000, .it_value.tv_nsec = 1}, stopped;
static const struct itimerspec in_production = {.it_interval.tv_nsec = 19000000, .it_value.tv_nsec = 1};

/* The calling thread's clocks, as the kernel numbers them. */
enum { THREAD_USER_CLOCK = -3, THREAD_CPU_CLOCK = -2 };
enum { AUXILIARY_FRAME_SIZE = 51 };
enum { COSTLY_US = 500, REST_FACTOR = 4 };

THREAD_LOCAL char *profiler_stack_top;
static void (*_Atomic glibcs_handler)(int, siginfo_t *, void *);
static _Atomic bool is_suspended;
static bool has_started;

/* A signal handler may have jumped out of a call that is still on record as open. */
static void open_call_check(const struct recorder *recorder, const void *context)
{
	if (recorder->events.block && arch_stack_pointer(context) > recorder->open_call_frame)
		recorder->events.block->open_call.time = 0;
}

/* A very deep stack can take longer to walk than a tick, which would leave the thread no time of its own. */
static void rest_plan(struct recorder *sampler, uint64_t began, uint64_t began_running_us)
{
	struct timespec now;

	if (clock_now() - began < clock_ticks_near(COSTLY_US) || KERNEL(thread_time, &now) < 0)
		return;

	uint64_t running_us = now.tv_sec * 1000000ULL + now.tv_nsec / 1000;

	sampler->rests_until_us = running_us + REST_FACTOR * (running_us - began_running_us);
}

/* Samples have a stream of their own: the thread may have stamped an event that it has yet to write. */
static void sample_take(struct recorder *recorder, const void *context)
{
	struct recorder *sampler = pool_sampler(recorder);
	struct tracerun_ev_cpu_time time;

	open_call_check(recorder, context);
	if (!sampler || !cpu_time_read(&time) || time.running_us < sampler->rests_until_us)
		return;

	uint64_t began = clock_now();

	this_thread.recorder = sampler;
	EMIT(cpu_sample, time.running_us, time.system_us, time.sleeps, time.preemptions,
	     stack_capture(WRAPPER_FRAME, NULL));
	this_thread.recorder = recorder;
	rest_plan(sampler, began, time.running_us);
}

void profiler_handle(int number, siginfo_t *info, void *context)
{
	uint32_t muted = this_thread.muted;
	int error = errno;

	if (info->si_code != SI_TIMER) {
		if (glibcs_handler)
			glibcs_handler(number, info, context);
	} else if (gate.capture & ~shared.control.off & CAPTURE_CPU && this_thread.recorder->process == gate.process) {
		/* Signals are blocked already. */
		this_thread.muted |= MUTED_ALL | MUTED_SAMPLING;
		sample_take(this_thread.recorder, context);
		this_thread.muted = muted;
	}
	errno = error;
}

/* glibc installs its own handler when the first thread is made, and never again. It ignores a timer's signals. */
static bool handler_install(void)
{
	const struct kernel_action ours = {arch_profiler_entry, SA_SIGINFO | SA_ONSTACK | SA_RESTART | ARCH_SA_RESTORER,
					   arch_profiler_return, UINT64_MAX};
	struct kernel_action found;

	if (glibcs_handler)
		return true;
	if (KERNEL(signal_action, NULL, &found) < 0)
		return false;
	if (found.handler == ours.handler)
		return true;
	if ((uintptr_t)found.handler > (uintptr_t)SIG_IGN)
		glibcs_handler = found.handler;
	return KERNEL(signal_action, &ours, NULL) == 0;
}

bool profiler_owns_stack(const stack_t *stack)
{
	return profiler_stack_top && stack->ss_sp == profiler_stack_top - PROFILER_STACK_SIZE;
}

/* The kernel's frame goes on the program's alternate stack if it has one, and else on ours. */
static const char *stack_provide(void)
{
	unsigned long frame_size = getauxval(AUXILIARY_FRAME_SIZE);
	stack_t now;

	if (!frame_size || frame_size > ARCH_SIGNAL_FRAME_MAX)
		frame_size = ARCH_SIGNAL_FRAME_MAX;
	if (!profiler_stack_top) {
		char *stack = kernel_allocate(PROFILER_STACK_SIZE);

		if (!stack)
			return "it has no memory to spare";
		profiler_stack_top = stack + PROFILER_STACK_SIZE;
	}
	if (KERNEL(signal_stack, NULL, &now) < 0)
		return "a sandbox refuses sigaltstack";
	if (!(now.ss_flags & SS_DISABLE))
		return now.ss_size < frame_size ? "its alternate signal stack is too small" : NULL;
	now = (stack_t){.ss_sp = profiler_stack_top - PROFILER_STACK_SIZE, .ss_size = PROFILER_STACK_SIZE};
	return KERNEL(signal_stack, &now, NULL) < 0 ? "a sandbox refuses sigaltstack" : NULL;
}

static const struct itimerspec *schedule(void)
{
	return gate.keeps_long_waits_only ? &in_production : &running;
}

static void unsampled_warn(const char *cause)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;
	char text[128];

	stpcpy(stpcpy(text, "a thread's CPU time has no stacks: "), cause);
	if (!atomic_flag_test_and_set(&warned))
		warning_define(text);
}

static void timer_delete_for(struct recorder *recorder)
{
	int timer = atomic_exchange(&recorder->timer, 0);

	if (timer)
		KERNEL(timer_delete, timer - 1);
}

static const char *timer_start(struct recorder *recorder)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = PROFILER_SIGNAL};
	int timer, clock = shared.control.sampling == SAMPLING_USER_TIME ? THREAD_USER_CLOCK : THREAD_CPU_CLOCK;

	event._sigev_un._tid = (pid_t)recorder->events.owner.tid;
	if (!handler_install() || KERNEL(timer_create, clock, &event, &timer) < 0)
		return "the system gives it no timer";
	recorder->timer = timer + 1;
	if (!is_suspended)
		KERNEL(timer_set, timer, schedule());
	return NULL;
}

void profiler_start(void)
{
	has_started = ARCH_CAN_SAMPLE && shared.control.sampling != SAMPLING_NONE;
	if (ARCH_CAN_SAMPLE && !has_started)
		warning_define("its CPU time has no stacks: on this system sampling could interrupt its calls");
}

void profiler_thread_start(struct recorder *recorder)
{
	const char *problem = has_started && !is_suspended ? stack_provide() ?: timer_start(recorder) : NULL;

	if (problem)
		unsampled_warn(problem);
}

void profiler_thread_stop(struct recorder *recorder)
{
	stack_t now;

	timer_delete_for(recorder);
	if (!profiler_stack_top || KERNEL(signal_stack, NULL, &now) < 0 ||
	    (profiler_owns_stack(&now) && KERNEL(signal_stack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) < 0))
		return;
	kernel_free(profiler_stack_top - PROFILER_STACK_SIZE, PROFILER_STACK_SIZE);
	profiler_stack_top = NULL;
}

static void timer_switch(struct recorder *recorder)
{
	int timer = recorder->timer;

	if (timer)
		KERNEL(timer_set, timer - 1, is_suspended ? &stopped : schedule());
}

bool profiler_suspend(bool suspends)
{
	INTERNAL_SECTION;

	if (!has_started || atomic_exchange(&is_suspended, suspends) == suspends)
		return false;
	pool_visit(timer_switch);
	/* A signal may be on its way. */
	if (suspends && gate.threaded)
		kernel_sleep_ms();
	return true;
}

void profiler_stack_check(void)
{
	INTERNAL_SECTION;
	struct recorder *recorder = this_thread.recorder;
	const char *problem = recorder->process == gate.process && recorder->timer ? stack_provide() : NULL;

	if (problem) {
		timer_delete_for(recorder);
		unsampled_warn(problem);
	}
}
