/* Compares what the tracer believes about this library's interface with its mpi.h. Prints what differs. */
#include "preload/mpi/abi.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>

#define SAME(field, value) ((intptr_t)abi.field == (intptr_t)(value) || puts(#field))

int main(void)
{
	struct abi abi = {0};

	if (!abi_recognise(dlopen(NULL, RTLD_LAZY), &abi))
		return 1;
	SAME(comm_world, MPI_COMM_WORLD), SAME(comm_self, MPI_COMM_SELF), SAME(comm_null, MPI_COMM_NULL);
	SAME(group_null, MPI_GROUP_NULL), SAME(request_null, MPI_REQUEST_NULL), SAME(datatype_null, MPI_DATATYPE_NULL);
	SAME(byte, MPI_BYTE), SAME(no_op, MPI_NO_OP), SAME(in_place, MPI_IN_PLACE);
	SAME(handle_size, sizeof(MPI_Request)), SAME(status_size, sizeof(MPI_Status));
	SAME(source_offset, offsetof(MPI_Status, MPI_SOURCE)), SAME(tag_offset, offsetof(MPI_Status, MPI_TAG));
	SAME(status_ignore, MPI_STATUS_IGNORE), SAME(status_ignore, MPI_STATUSES_IGNORE);
	SAME(any_source, MPI_ANY_SOURCE), SAME(any_tag, MPI_ANY_TAG), SAME(proc_null, MPI_PROC_NULL);
	SAME(root, MPI_ROOT), SAME(cart, MPI_CART), SAME(graph, MPI_GRAPH), SAME(dist_graph, MPI_DIST_GRAPH);
	SAME(lock_shared, MPI_LOCK_SHARED), SAME(err_truncate, MPI_ERR_TRUNCATE);
	SAME(thread_multiple, MPI_THREAD_MULTIPLE);

	MPI_Status status = {0};
	uint64_t large = 5000000000, bytes = 0;

	MPI_Init(NULL, NULL);
	MPI_Status_set_elements_x(&status, MPI_BYTE, (MPI_Count)large);
	if (abi_status_bytes(&abi, &status, &bytes) && bytes != large)
		puts("the size in a status");
	return MPI_Finalize();
}
