#include "format/stamp.h"

#include <string.h>

char *digits_put(char *at, uint64_t number, unsigned base)
{
	at = number >= base ? digits_put(at, number / base, base) : at;
	at[0] = "0123456789abcdef"[number % base];
	at[1] = '\0';
	return at + 1;
}

char *stamp_make(char stamp[STAMP_SIZE], const char *word, const uint64_t *numbers, unsigned count)
{
	char *at = stpcpy(stamp, word);

	for (unsigned i = 0; i < count; i++)
		at = digits_put(stpcpy(at, " "), numbers[i], 10);
	return stamp;
}

char *stamp_of_file(char stamp[STAMP_SIZE], const struct stat *status)
{
	const uint64_t numbers[] = {status->st_ino, status->st_size,
				    status->st_mtim.tv_sec * 1000000000ULL + status->st_mtim.tv_nsec};

	return stamp_make(stamp, STAMP_FILE, numbers, 3);
}
