/* A module's stamp tells it from a later file at the same path, where there is no build id to do that. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

enum { STAMP_SIZE = 80 };

/* The words that a stamp begins with. Numbers follow, in decimal and after spaces. */
#define STAMP_FILE "file"	    /* its inode, size, and time of modification in nanoseconds */
#define STAMP_DELETED "deleted"	    /* its inode, which no other file can have while this one is mapped */
#define STAMP_GENERATED "generated" /* the process's user, and a time that sets it apart from others with its pid */

/* These return `stamp`. They allocate nothing. */
char *stamp_make(char stamp[STAMP_SIZE], const char *word, const uint64_t *numbers, unsigned count);
char *stamp_of_file(char stamp[STAMP_SIZE], const struct stat *status);
/* Writes the digits and a NUL, and returns the latter's address. */
char *digits_put(char *at, uint64_t number, unsigned base);
