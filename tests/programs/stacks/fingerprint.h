/* One word for an allocation: its thread, its address and the offset of every call in its stack. */
#pragma once

#include <stdint.h>

enum { FINGERPRINTS_MAX = 1 << 24 };

/* The file oracle.log, in the current directory. */
struct fingerprints {
	_Atomic uint64_t count;
	uint64_t items[FINGERPRINTS_MAX];
};

static inline uint64_t fingerprint_add(uint64_t fingerprint, uint64_t word)
{
	fingerprint = (fingerprint ^ word) * 0x9e3779b97f4a7c15ULL;
	return fingerprint ^ fingerprint >> 29;
}

static inline uint64_t fingerprint_begin(uint64_t tid, uint64_t address)
{
	return fingerprint_add(fingerprint_add(1, tid), address);
}
