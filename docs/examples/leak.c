/* Serves requests, and forgets to free those that it rejects. */
#include <stdio.h>
#include <stdlib.h>

struct request {
	int id;
	char body[1020];
};

static struct request *request_read(int id)
{
	struct request *request = calloc(1, sizeof(*request));

	if (request)
		request->id = id;
	return request;
}

static int serve(int id)
{
	struct request *request = request_read(id);

	if (!request || request->id % 100 == 0)
		return 0; /* NOLINT(clang-analyzer-unix.Malloc): the leak */
	free(request);
	return 1;
}

int main(void)
{
	int served = 0;

	for (int id = 0; id < 5000; id++)
		served += serve(id);
	printf("served %d\n", served);
	return 0;
}
