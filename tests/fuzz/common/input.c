#include "tests/fuzz/common/input.h"

#include <sys/mman.h>
#include <unistd.h>

uint8_t input_byte(struct input *input)
{
	return input->at < input->end ? *input->at++ : 0;
}

size_t input_copy(struct input *input, void *out, size_t size)
{
	size = MIN(size, (size_t)(input->end - input->at));
	if (size)
		memcpy(out, input->at, size);
	input->at += size;
	return size;
}

uint64_t input_number(struct input *input)
{
	uint8_t first = input_byte(input);
	uint64_t number = 0;

	if (first < 0xe0)
		return first < 0xa0 ? first % 4 : first - 0xa0;
	if (first < 0xe4)
		return (uint64_t)(first - 0xe4);
	if (first < 0xf0)
		return (1ULL << input_byte(input) % 64) - first % 2;
	input_copy(input, &number, 1 + first % 8);
	return number;
}

void input_spoil(struct input *input, GByteArray *bytes)
{
	for (unsigned edits = input_byte(input) % 8; edits-- && bytes->len;) {
		uint8_t how = input_byte(input), piece[32];
		uint16_t place = 0;

		input_copy(input, &place, sizeof(place));

		size_t at = place % bytes->len, length = MIN(how % sizeof(piece) + 1, bytes->len - at);

		if (how < 0xc0)
			input_copy(input, bytes->data + at, length);
		else if (how < 0xe0)
			g_byte_array_append(bytes, memcpy(piece, bytes->data + at, length), length);
		else
			g_byte_array_remove_range(bytes, at, how < 0xf0 ? length : bytes->len - at);
	}
}

const char *scratch_file(const void *bytes, size_t size)
{
	static char path[32];
	static int fd;

	if (!*path) {
		fd = memfd_create("scratch", 0);
		g_snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) < 0 || (size && pwrite(fd, bytes, size, 0) < 0))
		g_error("cannot write a scratch file");
	return path;
}
