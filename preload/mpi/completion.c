/* The wait and test families. Which parameters a function has says how it reports what it completed. */
#include "preload/mpi/polls.h"
#include "preload/mpi/requests.h"

enum { ITEMS_ON_STACK = 32 };

struct item {
	word handle; /* as it was: completion overwrites the program's */
	struct request *request;
};

struct batch {
	struct item *items;
	const char *variables;
	int count;
	bool is_taken; /* all requests have been looked up */
	void *heap;
};

static void item_take(struct batch *batch, int index)
{
	struct item *item = &batch->items[index];

	if (item->handle != mpi.abi.request_null)
		item->request =
			request_take(HANDLE_REQUEST, item->handle, batch->variables + index * mpi.abi.handle_size);
}

static void batch_take(struct batch *batch)
{
	HANDLES_LOCKED;

	for (int i = 0; !batch->is_taken && i < batch->count; i++)
		item_take(batch, i);
	batch->is_taken = true;
}

/* Backwards, so that each queue is in its old order. */
static void batch_put_back(struct batch *batch)
{
	HANDLES_LOCKED;

	for (int i = batch->count; i-- > 0;) {
		struct item *item = &batch->items[i];

		if (!item->request)
			continue;
		if (item->handle)
			request_put_back(HANDLE_REQUEST, item->handle, item->request);
		else
			request_release(item->request);
	}
}

ALWAYS_INLINE void batch_close(struct batch *batch)
{
	if (batch->is_taken)
		batch_put_back(batch);
	if (unlikely(batch->heap))
		memory_release(batch->heap);
}

struct id_run {
	uint64_t first, count;
};

/* The next active requests, from `*index` on, whose numbers follow each other. */
static struct id_run id_run_next(const struct batch *batch, int *index)
{
	struct id_run run = {0};

	for (; *index < batch->count; ++*index) {
		const struct request *request = batch->items[*index].request;

		if (!request || !request->id)
			continue;
		if (!run.count)
			run.first = request->id;
		else if (request->id != run.first + run.count)
			break;
		run.count += request_id_count(request);
	}
	return run;
}

static void wait_announce(const struct call *call, const struct batch *batch)
{
	struct id_run run;

	for (int index = 0; (run = id_run_next(batch, &index)).count;)
		EMIT_IN(call, mpi_request_wait, run.first, run.count, HAS(call, indices));
}

static void poll_announce(const struct call *call, struct batch *batch, const struct poll_site *site)
{
	int index = 0;

	batch_take(batch);
	do {
		struct id_run run = id_run_next(batch, &index);

		EMIT_OUT(call, mpi_request_tested, run.first, run.count, site->region, site->stack);
	} while (index < batch->count);
}

/* How many statuses the call has filled. */
ALWAYS_INLINE int outcome_count(const struct call *call, const struct batch *batch)
{
	const int *done = POINTER(call, done_count);

	if (call_found_nothing(call))
		return 0;
	if (HAS(call, done_count))
		return done && *done <= batch->count ? *done : 0;
	return HAS(call, indices) ? 1 : batch->count;
}

/* The item that the n-th status is about, or -1 if nothing ended there. */
ALWAYS_INLINE int outcome_item(const struct call *call, const struct batch *batch, int n)
{
	const int *indices = POINTER(call, indices);
	int index = !HAS(call, indices) ? n : indices ? indices[n] : -1;

	if (index < 0 || index >= batch->count || batch->items[index].handle == mpi.abi.request_null)
		return -1;
	/* After an error, only a handle that has been overwritten shows that its request is over. */
	return unlikely(call->result) && handle_at(batch->variables, index) == batch->items[index].handle ? -1 : index;
}

ALWAYS_INLINE bool has_outcome(const struct call *call, const struct batch *batch)
{
	for (int n = outcome_count(call, batch); n-- > 0;)
		if (outcome_item(call, batch, n) >= 0)
			return true;
	return false;
}

static void outcomes_record(const struct call *call, struct batch *batch, const char *statuses, bool frees)
{
	int count = outcome_count(call, batch);

	for (int n = 0; n < count; n++) {
		int index = outcome_item(call, batch, n);

		if (index < 0)
			continue;
		if (!batch->is_taken)
			item_take(batch, index);

		struct item *item = &batch->items[index];

		if (!item->request)
			continue;
		request_finish(call, item->request, statuses + n * mpi.abi.status_size);
		if (frees && (!item->request->is_persistent || handle_at(batch->variables, index) != item->handle))
			item->handle = 0;
	}
	batch->is_taken = true;
}

ALWAYS_INLINE void completion_run(struct call *call, const void *variables, bool frees)
{
	int asked = HAS(call, count) ? INT(call, count) : 1, count = variables && asked > 0 ? asked : 0;
	struct item near_items[ITEMS_ON_STACK];
	struct status near_statuses[ITEMS_ON_STACK], *ours = near_statuses;
	ON_LEAVING(batch_close) struct batch batch = {.items = near_items, .variables = variables, .count = count};

	if (unlikely(count > ITEMS_ON_STACK)) {
		batch.items = batch.heap = memory_get(count * (sizeof(struct item) + sizeof(struct status)));
		if (!batch.heap)
			return region_only(call);
		ours = (struct status *)(batch.items + count);
	}
	for (int i = 0; i < count; i++)
		batch.items[i] = (struct item){handle_at(variables, i), NULL};

	const char *statuses = call_statuses(call, ours);

	if (call->function->role != TRACERUN_ROLE_TEST) {
		batch_take(&batch);
		call_enter(call);
		wait_announce(call, &batch);
		call_forward(call);
	} else {
		/* With one thread nothing can take a handle over meanwhile, so a failed poll looks nothing up. */
		if (mpi.is_threaded)
			batch_take(&batch);
		if (call_poll(call) && !has_outcome(call, &batch)) {
			const struct poll_site *site = poll_count(call);

			if (unlikely(site))
				poll_announce(call, &batch, site);
			return;
		}
		call_enter_late(call);
	}
	if (statuses)
		outcomes_record(call, &batch, statuses, frees);
}

void requests_complete(struct call *call)
{
	completion_run(call, POINTER(call, request), true);
}

/* The completion is written where the program learns of it, and not again when it frees the request. */
void requests_peek(struct call *call)
{
	word single = HANDLE(call, request_value);

	completion_run(call, HAS(call, request) ? POINTER(call, request) : &single, false);
}
