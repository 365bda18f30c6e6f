/* All that differs between the three binary interfaces of MPI. Each is frozen for as long as its soname lasts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum abi_family { ABI_OPEN_MPI, ABI_MPICH, ABI_STANDARD, ABI_FAMILIES };

/* H(field, the variable whose address it is in Open MPI, its value in MPICH, its value in the standard ABI) */
#define ABI_HANDLES(H)                                                                                                 \
	H(comm_world, "ompi_mpi_comm_world", 0x44000000, 0x101)                                                        \
	H(comm_self, "ompi_mpi_comm_self", 0x44000001, 0x102)                                                          \
	H(comm_null, "ompi_mpi_comm_null", 0x04000000, 0x100)                                                          \
	H(group_null, "ompi_mpi_group_null", 0x08000000, 0x108)                                                        \
	H(request_null, "ompi_request_null", 0x2c000000, 0x180)                                                        \
	H(datatype_null, "ompi_mpi_datatype_null", 0x0c000000, 0x200)                                                  \
	H(byte, "ompi_mpi_byte", 0x4c00010d, 0x247)                                                                    \
	H(no_op, "ompi_mpi_op_no_op", 0x5800000e, 0x3d)

/* N(field, in Open MPI, in MPICH, in the standard ABI) */
#define ABI_NUMBERS(N)                                                                                                 \
	N(handle_size, 8, 4, 8)                                                                                        \
	N(status_size, 24, 20, 32)                                                                                     \
	N(source_offset, 0, 8, 0)                                                                                      \
	N(tag_offset, 4, 12, 4)                                                                                        \
	N(status_ignore, 0, 1, 0)                                                                                      \
	N(in_place, 1, -1, 1)                                                                                          \
	N(any_source, -1, -2, -1)                                                                                      \
	N(any_tag, -1, -1, -2)                                                                                         \
	N(proc_null, -2, -1, -3)                                                                                       \
	N(root, -4, -3, -4)                                                                                            \
	N(cart, 1, 2, 211)                                                                                             \
	N(graph, 2, 1, 212)                                                                                            \
	N(dist_graph, 3, 3, 213)                                                                                       \
	N(lock_shared, 2, 235, 302)                                                                                    \
	N(err_truncate, 15, 14, 15)                                                                                    \
	N(thread_multiple, 3, 3, 4096)

struct abi {
	enum abi_family family;
	uintptr_t handle_mask; /* the rest of a word that holds a handle is noise */
#define NUMBER(field, ...) int field;
	ABI_NUMBERS(NUMBER)
#undef NUMBER
#define HANDLE(field, ...) uintptr_t field;
	ABI_HANDLES(HANDLE)
#undef HANDLE
};

/* Room for an MPI_Status of any of them. */
struct status {
	uint64_t words[4];
};

/* False if the library, given as dlopen gives it, has none of the three. Needs no MPI_Init. */
bool abi_recognise(void *library, struct abi *abi);

/* Reads the size of a message without a call. False in the standard ABI, which leaves the place open. */
static inline bool abi_status_bytes(const struct abi *abi, const void *status, uint64_t *bytes)
{
	const uint32_t *halves = status;

	if (abi->family == ABI_OPEN_MPI)
		memcpy(bytes, halves + 4, sizeof(*bytes));
	else if (abi->family == ABI_MPICH)
		*bytes = halves[0] | (uint64_t)(halves[1] >> 1) << 32; /* the lowest bit says "cancelled" */
	return abi->family != ABI_STANDARD;
}

/* Whether a handle may be of the same kind as that null handle, and not null. MPICH has the kind in bits 26 to 29. */
static inline bool abi_is_object(const struct abi *abi, uintptr_t handle, uintptr_t null)
{
	if (abi->family == ABI_MPICH)
		return handle >> 30 && (handle & 0x3c000000) == null;
	return handle && handle != null;
}
