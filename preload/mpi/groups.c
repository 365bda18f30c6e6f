#include "preload/mpi/handles.h"
#include "preload/mpi/world.h"

#include <stdio.h>

enum { TEXT_SIZE = 1024, RUN_TEXT_SIZE = 40 };

/* How many members from there on are evenly spaced. Outsiders make runs of their own. */
static int run_length(const int *members, int left)
{
	int count = 1;

	while (count < left && (members[count] < 0) == (members[0] < 0) &&
	       members[count] - members[count - 1] == members[1] - members[0])
		count++;
	return count;
}

static uint32_t group_define(const struct group *group)
{
	uint32_t id = 0;
	int at = 0;

	do {
		char text[TEXT_SIZE] = "";
		uint32_t start = id;

		for (int length = 0; at < group->size && length < TEXT_SIZE - RUN_TEXT_SIZE;) {
			const int *run = group->members + at;
			int count = run_length(run, group->size - at);

			length += sprintf(text + length, "%d:%d:%d ", run[0], count, count > 1 ? run[1] - run[0] : 0);
			at += count;
		}
		id = new_id();
		if (!DEFINE_AT(ANY_TIME, group, id, start, text, at < group->size))
			return 0;
	} while (at < group->size);
	return id;
}

static struct group *group_new(int size)
{
	struct group *group = memory_get(sizeof(*group) + size * sizeof(int));

	if (!group)
		return NULL;
	group->size = size;
	for (int i = 0; i < size; i++)
		group->members[i] = i;
	return group;
}

/* Takes the group over. */
static const struct group *group_intern(struct group *group)
{
	for (int i = 0; i < group->size; i++)
		group->hash = hash_add(group->hash, group->members[i]);

	HANDLES_LOCKED;
	const struct group *known = (const struct group *)handle_find(HANDLE_GROUP, group->hash);

	if (known) {
		memory_release(group);
		return known;
	}
	group->id = group_define(group);
	handle_set(HANDLE_GROUP, group->hash, (uintptr_t)group);
	return group;
}

const struct group *group_of_all(int size)
{
	struct group *group = group_new(size);

	return group ? group_intern(group) : NULL;
}

const struct group *group_of_handle(word handle)
{
	UNSEEN;
	int size;

	if (!abi_is_object(&mpi.abi, handle, mpi.abi.group_null) || mpi.Group_size(handle, &size) != 0)
		return NULL;

	struct group *ranks = group_new(size), *group = group_new(size);
	word all = world_group_open();
	bool translated = ranks && group && all &&
			  mpi.Group_translate_ranks(handle, size, ranks->members, all, group->members) == 0;

	if (all)
		mpi.Group_free(&all);
	memory_release(ranks);
	if (!translated) {
		memory_release(group);
		return NULL;
	}
	for (int i = 0; i < size; i++)
		if (group->members[i] < 0)
			group->members[i] = TRACERUN_MPI_OUTSIDE;
	return group_intern(group);
}
