/* A fuzzer's bytes, taken a piece at a time. Once they run out, every piece is zero or empty. */
#pragma once

#include "tests/support/generate.h"

struct input {
	const uint8_t *at, *end;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

uint8_t input_byte(struct input *input);
/* Mostly small, so that ids and addresses meet again; otherwise of any size. */
uint64_t input_number(struct input *input);
/* Copies at most `size` bytes, and returns how many. */
size_t input_copy(struct input *input, void *out, size_t size);
/* Changes, cuts or extends the bytes, as often as the input says. */
void input_spoil(struct input *input, GByteArray *bytes);

/* A file that lasts as long as the fuzzer, and now holds these bytes. */
const char *scratch_file(const void *bytes, size_t size);

/* build.c. Parts, threads and records of every type. The files are well formed, and what they say is arbitrary. */
void trace_build(struct generator *generator, struct input *input);
/* exercise.c. Reads the trace in every way, and aborts if the library breaks a promise. */
void trace_exercise(const char *path);
