/* The start and the end of a rank. */
#include "preload/mpi/world.h"

#include "preload/mpi/call.h"
#include "preload/mpi/communicators.h"

#include <stdlib.h>

struct world world;

word world_group_open(void)
{
	word group = 0;

	if (world.is_initialised)
		return mpi.Comm_group(mpi.abi.comm_world, &group) == 0 ? group : 0;
	return world.session && mpi.Group_from_session_pset(world.session, "mpi://WORLD", &group) == 0 ? group : 0;
}

/* One trace can hold several jobs. Open MPI names each; of MPICH's, a spawned one at least can be told. */
static uint64_t job_key(int size)
{
	word parent = 0;
	bool is_spawned = world.is_initialised && mpi.Comm_get_parent(&parent) == 0 && parent != mpi.abi.comm_null;

	return hash_add_text(hash_add(size, is_spawned), getenv("PMIX_NAMESPACE"));
}

static void rank_define(void)
{
	word group = world.group ? 0 : world_group_open();
	int size;

	if (!group)
		return;
	if (mpi.Group_rank(group, &world.rank) == 0 && mpi.Group_size(group, &size) == 0) {
		DEFINE(rank, gate.process, world.rank, size);
		world.key = job_key(size);
		world.group = group_of_all(size);
	}
	mpi.Group_free(&group);
}

void world_notice(void)
{
	UNSEEN;
	int started = 0, finished = 0, level = 0;

	if (mpi.Initialized(&started) != 0 || !started || mpi.Finalized(&finished) != 0 || finished)
		return;
	mpi.Query_thread(&level);
	mpi.is_threaded |= level == mpi.abi.thread_multiple;
	world.is_initialised = true;
	rank_define();
	communicator_find(mpi.abi.comm_world);
}

void world_start(struct call *call)
{
	call_enter(call);
	if (call_forward(call))
		world_notice();
}

void world_finish(struct call *call)
{
	call_enter(call);
	if (!call_forward(call))
		return;
	world.is_initialised = false;
}

void session_start(struct call *call)
{
	mpi.is_threaded = true; /* each session has its own level, and any thread may open one */
	call_enter(call);
	if (!call_forward(call))
		return;

	UNSEEN;

	if (!world.session)
		world.session = HANDLE_BEHIND(call, session);
	rank_define();
}

void session_finish(struct call *call)
{
	if (world.session == HANDLE_BEHIND(call, session))
		world.session = 0;
	region_only(call);
}

void job_abort(struct call *call)
{
	const struct communicator *communicator = communicator_find(HANDLE(call, comm));

	call_enter(call);
	EMIT_IN(call, mpi_abort, communicator ? communicator->id : 0, INT(call, code));
	call_forward(call);
}
