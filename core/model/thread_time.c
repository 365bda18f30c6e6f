#include "core/model/thread_time.h"

#include "core/model/lifetimes.h"
#include "core/model/wait_kinds.h"
#include "core/replay/sharding.h"

#include <glib.h>

const char *const state_names[STATES] = {"running", "runnable", "blocked", "unknown"};

struct account {
	uint64_t since_ns; /* where the next slice begins */
	bool has_reading, has_ended;
	struct tracerun_ev_cpu_time reading; /* its CPU time is as far as slices have had it */
	uint64_t running_rest_ns;

	uint64_t waited_ns, waits; /* in the next slice */
	uint64_t waited_until_ns;
	uint64_t waiting_since_ns; /* UINT64_MAX if it is not */

	uint32_t sighting;	 /* the first after `since_ns` */
	int64_t runnable_due_ns; /* what the sightings up to that one have shown, less what slices have had */
	uint64_t unwoken_ns;	 /* blocked in waits since the sighting before */
};

struct accounts {
	struct tracerun_replay *replay;
	GPtrArray *by_thread; /* those that have ended share `closed` */
	struct account closed;
};

bool wait_blocks(const struct tracerun_wait *wait)
{
	return !((wait_kinds[wait->kind].traits | wait_kind_of(wait)->traits) & (WAIT_SPINS | WAIT_IDLE)) &&
	       !(wait->kind == TRACERUN_WAIT_LOCK && wait->object && wait->object->lock_kind == TRACERUN_LOCK_SPIN);
}

/* The first image of a pid may have run before it was traced, and a later one has its forerunner's counts. */
static bool counts_start_with(const struct tracerun_thread *thread)
{
	return thread->tid != thread->process->pid || thread->process->forked_from;
}

static struct account *account_of(struct accounts *accounts, const struct tracerun_thread *thread)
{
	if (thread->id >= accounts->by_thread->len)
		g_ptr_array_set_size(accounts->by_thread, (gint)thread->id + 1);

	struct account *account = accounts->by_thread->pdata[thread->id];

	if (!account) {
		account = accounts->by_thread->pdata[thread->id] = g_new0(struct account, 1);
		account->since_ns = account->waited_until_ns = thread->begin_ns;
		account->waiting_since_ns = UINT64_MAX;
		if (thread->sighting_count && counts_start_with(thread))
			account->runnable_due_ns = (int64_t)thread->sightings->runnable_ns;
	}
	return account;
}

static void waiting_add(struct account *account, uint64_t begin_ns, uint64_t end_ns)
{
	begin_ns = MAX(begin_ns, account->waited_until_ns);
	if (begin_ns < end_ns) {
		account->waited_ns += end_ns - begin_ns;
		account->waited_until_ns = end_ns;
		account->waits++;
	}
}

static struct time_slice slice_begin(struct account *account, const struct tracerun_thread *thread, uint64_t end_ns)
{
	struct time_slice slice = {
		.thread = thread, .begin_ns = account->since_ns, .end_ns = MAX(end_ns, account->since_ns)};

	waiting_add(account, account->waiting_since_ns, slice.end_ns);
	slice.in_waits_ns = MIN(account->waited_ns, slice.end_ns - slice.begin_ns);
	slice.ns[STATE_UNKNOWN] = slice.end_ns - slice.begin_ns - slice.in_waits_ns;
	return slice;
}

static void slice_raise(struct accounts *accounts, struct account *account, const struct time_slice *slice)
{
	account->since_ns = slice->end_ns;
	account->waited_until_ns = MAX(account->waited_until_ns, slice->end_ns);
	account->waited_ns = account->waits = 0;
	tracerun_raise(accounts->replay, &time_slices, slice);
}

static uint64_t state_move(struct time_slice *slice, enum time_state state, uint64_t most_ns)
{
	uint64_t ns = MIN(slice->ns[STATE_UNKNOWN], most_ns);

	slice->ns[STATE_UNKNOWN] -= ns;
	slice->ns[state] += ns;
	return ns;
}

/* Settles the slice's unknown time by the sightings, and finds the delays in waking. */
static void sightings_apply(struct account *account, struct time_slice *slice)
{
	const struct tracerun_thread *thread = slice->thread;
	const struct tracerun_sighting *seen = thread->sightings;
	uint32_t first = account->sighting;

	for (; account->sighting + 1 < thread->sighting_count && seen[account->sighting].time_ns < slice->end_ns;
	     account->sighting++) {
		uint32_t at = account->sighting;

		/* What is still due from before this slice was spent between a wake and the CPU. */
		if (at == first &&
		    account->runnable_due_ns > (int64_t)(slice->ns[STATE_RUNNABLE] + slice->ns[STATE_UNKNOWN])) {
			uint64_t due_ns =
				account->runnable_due_ns - slice->ns[STATE_RUNNABLE] - slice->ns[STATE_UNKNOWN];

			slice->waking_ns = MIN(due_ns, account->unwoken_ns + slice->in_waits_ns);
			account->runnable_due_ns -= (int64_t)due_ns;
		}
		account->runnable_due_ns +=
			(int64_t)(seen[at + 1].runnable_ns - MIN(seen[at].runnable_ns, seen[at + 1].runnable_ns));
	}
	account->unwoken_ns = (account->sighting == first ? account->unwoken_ns : 0) + slice->in_waits_ns -
			      MIN(slice->waking_ns, slice->in_waits_ns);
	account->runnable_due_ns -= (int64_t)slice->ns[STATE_RUNNABLE];
	if (!thread->sighting_count || seen[account->sighting].time_ns < slice->begin_ns ||
	    (!account->sighting && !counts_start_with(thread)))
		return;

	/* The last sighting can vouch only for the time before it. */
	uint64_t unseen_ns = slice->end_ns - MIN(seen[account->sighting].time_ns, slice->end_ns);

	account->runnable_due_ns -= (int64_t)state_move(slice, STATE_RUNNABLE, MAX(account->runnable_due_ns, 0));
	state_move(slice, STATE_BLOCKED,
		   slice->ns[STATE_UNKNOWN] -
			   (seen[account->sighting].is_asleep ? 0 : MIN(unseen_ns, slice->ns[STATE_UNKNOWN])));
}

static bool crosses_gap(const struct time_slice *slice)
{
	const struct tracerun_process *process = slice->thread->process;
	const struct tracerun_gap *low = process->gaps, *end = low + process->gap_count;

	for (const struct tracerun_gap *high = end; low < high;) {
		const struct tracerun_gap *middle = low + (high - low) / 2;

		if (middle->end_ns <= slice->begin_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < end && low->begin_ns < slice->end_ns && (low->blocking || low->cpu);
}

static void slice_divide(struct account *account, struct time_slice *slice, const struct tracerun_ev_cpu_time *now)
{
	const struct tracerun_ev_cpu_time *before = &account->reading;
	uint64_t length_ns = slice->end_ns - slice->begin_ns;
	uint64_t due_ns =
		account->running_rest_ns + (now->running_us - MIN(before->running_us, now->running_us)) * 1000;
	uint64_t running_ns = MIN(due_ns, length_ns), sleeps = now->sleeps - before->sleeps;

	/* A reading can be a tick behind, and the next one then has more than fits. */
	account->running_rest_ns = MIN(due_ns - running_ns, 10000000);
	slice->ran_in_waits_ns = slice->in_waits_ns - MIN(slice->in_waits_ns, length_ns - running_ns);
	slice->in_waits_ns = sleeps ? MIN(slice->in_waits_ns, length_ns - running_ns) : 0;
	slice->ns[STATE_RUNNING] = running_ns;
	slice->ns[STATE_UNKNOWN] = length_ns - running_ns - slice->in_waits_ns;
	slice->system_ns = MIN((now->system_us - MIN(before->system_us, now->system_us)) * 1000, running_ns);
	if (sleeps <= account->waits)
		state_move(slice, STATE_RUNNABLE, UINT64_MAX);
	else if (now->preemptions == before->preemptions)
		state_move(slice, STATE_BLOCKED, UINT64_MAX);
	sightings_apply(account, slice);
}

static void on_reading(struct tracerun_replay *replay, const struct tracerun_event *event, void *accounts)
{
	struct account *account = account_of(accounts, event->thread);
	struct time_slice slice = slice_begin(account, event->thread, event->time_ns);
	struct tracerun_ev_cpu_time now = event->as.cpu_time;

	(void)replay;
	if (account->has_ended)
		return;
	slice.is_sampled = event->type == TRACERUN_EVENT_cpu_sample;
	slice.stack = slice.is_sampled ? (uint32_t)event->as.cpu_sample.stack : 0;
	if (account->has_reading && !crosses_gap(&slice))
		slice_divide(account, &slice, &now);
	now.running_us = MAX(now.running_us, account->reading.running_us);
	account->reading = now;
	account->has_reading = true;
	slice_raise(accounts, account, &slice);
}

/* Without readings a slice is one wait or none, so that a part of it has the same shares as the whole. */
static void slice_cut(struct accounts *accounts, struct account *account, const struct tracerun_thread *thread,
		      uint64_t time_ns)
{
	if (account->has_reading || account->has_ended || time_ns <= account->since_ns)
		return;

	const struct time_slice slice = slice_begin(account, thread, time_ns);

	slice_raise(accounts, account, &slice);
}

static void on_wait_begin(struct tracerun_replay *replay, const void *payload, void *accounts)
{
	const struct tracerun_wait *wait = payload;
	struct account *account = account_of(accounts, wait->thread);

	(void)replay;
	if (!wait_blocks(wait))
		return;
	slice_cut(accounts, account, wait->thread, wait->begin_ns);
	account->waiting_since_ns = MAX(wait->begin_ns, 1);
}

static void on_wait(struct tracerun_replay *replay, const void *payload, void *accounts)
{
	const struct tracerun_wait *wait = payload;
	struct account *account = account_of(accounts, wait->thread);

	(void)replay;
	if (!wait_blocks(wait))
		return;
	account->waiting_since_ns = UINT64_MAX;
	waiting_add(account, wait->begin_ns, wait->end_ns);
	/* A retake is the same sleep. */
	account->waits -= wait->retake && account->waits > 1;
	slice_cut(accounts, account, wait->thread, wait->end_ns);
}

/* After its last reading a thread is known only from outside. */
static void tail_divide(const struct account *account, struct time_slice *slice)
{
	const struct tracerun_thread *thread = slice->thread;
	const struct tracerun_sighting *last =
		thread->sighting_count ? &thread->sightings[thread->sighting_count - 1] : NULL;

	if (!last || !account->has_reading || last->time_ns < slice->begin_ns || crosses_gap(slice))
		return;

	const struct tracerun_sighting *next = thread->sightings + account->sighting;

	/* A later sighting than the slice's end tells of it only if it is the first. */
	while (next < last && next[1].time_ns <= slice->end_ns)
		next++;
	state_move(slice, STATE_RUNNING, next->running_ns - MIN(account->reading.running_us * 1000, next->running_ns));
	if (next->is_asleep)
		state_move(slice, STATE_BLOCKED, UINT64_MAX);
}

static void account_close(struct accounts *accounts, const struct tracerun_thread *thread, uint64_t end_ns)
{
	struct account *account = account_of(accounts, thread);
	struct time_slice slice = slice_begin(account, thread, end_ns);

	if (account->has_ended || thread->begin_ns > end_ns)
		return;
	slice.is_last = true;
	tail_divide(account, &slice);
	slice_raise(accounts, account, &slice);
	g_free(account);
	accounts->by_thread->pdata[thread->id] = &accounts->closed;
}

static void on_thread_end(struct tracerun_replay *replay, const struct tracerun_event *event, void *accounts)
{
	(void)replay;
	account_close(accounts, event->thread, event->time_ns);
}

static void accounts_close(struct tracerun_replay *replay, const struct tracerun_process *process, void *accounts)
{
	for (uint32_t i = 0; i < process->thread_count && shard_owns(replay_shard(replay), process); i++)
		account_close(accounts, process->threads[i], process_end_by(replay, process));
}

static void on_process_end(struct tracerun_replay *replay, const void *process, void *accounts)
{
	if (process_ended_well(process))
		accounts_close(replay, process, accounts);
}

static void accounts_finish(struct tracerun_replay *replay, void *accounts)
{
	const struct tracerun_process *process;

	for (uint32_t i = 0; (process = tracerun_replay_process(replay, i)); i++)
		accounts_close(replay, process, accounts);
}

static void *accounts_attach(struct tracerun_replay *replay)
{
	struct accounts *accounts = g_new(struct accounts, 1);

	*accounts = (struct accounts){replay, g_ptr_array_new(), {.has_ended = true}};
	tracerun_on_raised(replay, &tracerun_waits, on_wait, accounts);
	tracerun_on_raised(replay, &tracerun_wait_begins, on_wait_begin, accounts);
	tracerun_on_raised(replay, &process_ends, on_process_end, accounts);
	tracerun_on(replay, TRACERUN_EVENT_cpu_time, on_reading, accounts);
	tracerun_on(replay, TRACERUN_EVENT_cpu_sample, on_reading, accounts);
	tracerun_on(replay, TRACERUN_EVENT_thread_end, on_thread_end, accounts);
	tracerun_on_finish(replay, accounts_finish, accounts);
	return accounts;
}

static void accounts_release(void *state)
{
	struct accounts *accounts = state;

	for (guint i = 0; i < accounts->by_thread->len; i++)
		if (accounts->by_thread->pdata[i] != &accounts->closed)
			g_free(accounts->by_thread->pdata[i]);
	g_ptr_array_unref(accounts->by_thread);
	g_free(state);
}

static const struct tracerun_pass accounts_pass = {accounts_attach, accounts_release};
const struct tracerun_topic time_slices = {&accounts_pass};
