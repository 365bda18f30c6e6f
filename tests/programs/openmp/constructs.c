/* One of each construct, chosen by name. Each checks its own result, in teams of three unless it says otherwise. */
#include <assert.h>
#include <omp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 3, ITEMS = 60 };

static atomic_int count;
static omp_lock_t table_lock;
static omp_nest_lock_t tree_lock;

static void barriers(void)
{
#pragma omp parallel num_threads(THREADS) /* the fork */
	for (int round = 1; round <= 4; round++) {
		count++;
#pragma omp barrier /* the barrier */
		assert(count >= round * THREADS);
	}
}

static void sharing(void)
{
#pragma omp parallel num_threads(THREADS)
	{
		int chosen = 0;

#pragma omp for schedule(dynamic)
		for (int i = 0; i < ITEMS; i++)
			count++;
#pragma omp for schedule(guided) nowait
		for (unsigned long long i = 0; i < ITEMS; i++)
			count++;
#pragma omp sections
		{
#pragma omp section
			count++;
#pragma omp section
			count++;
		}
#pragma omp single
		count++;
#pragma omp single copyprivate(chosen)
		chosen = 7;
		assert(chosen == 7);
	}
#pragma omp parallel for schedule(dynamic) num_threads(THREADS)
	for (int i = 0; i < ITEMS; i++)
		count++;
	assert(count == 3 * ITEMS + 3);
}

static void ordered(void)
{
#pragma omp parallel for ordered schedule(dynamic) num_threads(THREADS)
	for (int i = 0; i < ITEMS; i++) {
#pragma omp ordered
		assert(i == atomic_fetch_add(&count, 1));
	}
}

static void nested(void)
{
	omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(THREADS)
#pragma omp parallel num_threads(2) /* too deep, so a team of one */
	count++;
	assert(count == 2 * THREADS);
}

static int fibonacci(int n)
{
	int a, b;

	if (n < 2)
		return n;
#pragma omp task shared(a) /* the first task */
	a = fibonacci(n - 1);
#pragma omp task shared(b) untied
	b = fibonacci(n - 2);
#pragma omp taskwait
	return a + b;
}

/* 88 calls create tasks. */
static void tasks(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp single
	count = fibonacci(10);
	assert(count == 55);
}

/* 12 tasks in all. */
static void clauses(void)
{
	_Alignas(128) char aligned[128] = "kept";
	int sum = 0, last = 0, chain = 0;

#pragma omp parallel num_threads(THREADS)
#pragma omp single
	{
#pragma omp task firstprivate(aligned)
		assert(strcmp(aligned, "kept") == 0);
#pragma omp task if (0)
		count++;
#pragma omp taskgroup
		{
#pragma omp task depend(out : chain)
			chain = 1;
#pragma omp task depend(inout : chain)
			chain *= 5;
		}
#pragma omp taskloop num_tasks(4) reduction(+ : sum)
		for (int i = 0; i < ITEMS; i++)
			sum += i;
#pragma omp taskloop num_tasks(4) lastprivate(last) firstprivate(aligned)
		for (int i = 0; i < ITEMS; i++)
			last = i + aligned[0];
	}
	assert(count == 1 && chain == 5 && sum == ITEMS * (ITEMS - 1) / 2 && last == ITEMS - 1 + 'k');
}

static void reductions(void)
{
	int sum = 0;

#pragma omp parallel num_threads(THREADS) reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
	sum += 2;
	assert(sum == 2 * THREADS);
}

static void detach(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp single
	{
		omp_event_handle_t event = 0;

#pragma omp task detach(event)
		{
			count++;
			omp_fulfill_event(event);
		}
	}
	assert(count == 1);
}

static void cancel(void)
{
	for (int round = 0; round < 20; round++) {
#pragma omp parallel num_threads(THREADS)
		{
			if (omp_get_thread_num() == round % THREADS) {
#pragma omp cancel parallel
			}
			if (round % 2) {
#pragma omp barrier
				count++;
			}
		}
	}
	assert(count == 0);
}

static void league(void)
{
#pragma omp teams num_teams(2)
#pragma omp parallel
	count++;
	assert(count >= 2);
}

static void locks(void)
{
	int total = 0;

	omp_init_lock(&table_lock);
	omp_init_nest_lock(&tree_lock);
#pragma omp parallel num_threads(THREADS)
	{
		for (int i = 0; i < ITEMS; i++) {
			omp_set_nest_lock(&tree_lock);
			omp_set_nest_lock(&tree_lock);
			omp_unset_nest_lock(&tree_lock);
			omp_unset_nest_lock(&tree_lock);
#pragma omp critical
#pragma omp critical(inner)
			total++;
		}
#pragma omp master
		omp_set_lock(&table_lock);
#pragma omp barrier
		assert(omp_get_thread_num() == 0 || !omp_test_lock(&table_lock));
#pragma omp barrier
#pragma omp master
		omp_unset_lock(&table_lock);
	}
	omp_destroy_lock(&table_lock);
	assert(total == THREADS * ITEMS);
}

/* One thread holds the section until the test has seen the other wait. */
static void stuck(void)
{
#pragma omp parallel num_threads(2)
	{
#pragma omp critical
		while (access("seen", F_OK) != 0)
			usleep(10000);
	}
}

/* The workers are idle for 300 ms between two regions. */
static void idle(void)
{
	for (int round = 0; round < 2; round++) {
		usleep(round * 300000);
#pragma omp parallel num_threads(THREADS)
		count++;
	}
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                                     \
	if (argc == 2 && strcmp(argv[1], #name) == 0)                                                                  \
	return name(), 0
	CASE(barriers);
	CASE(sharing);
	CASE(ordered);
	CASE(nested);
	CASE(tasks);
	CASE(clauses);
	CASE(reductions);
	CASE(detach);
	CASE(cancel);
	CASE(league);
	CASE(locks);
	CASE(stuck);
	CASE(idle);
	return 2;
}
