/* Allocates and frees argv[1] blocks of changing sizes, 16 of them live at a time. */
#include <stdlib.h>

int main(int argc, char **argv)
{
	static void *volatile blocks[16];

	for (long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0; left; left--) {
		free(blocks[left % 16]);
		blocks[left % 16] = malloc(16 + left * 40 % 500);
	}
	return 0;
}
