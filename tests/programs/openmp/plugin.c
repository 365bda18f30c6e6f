/* A library with a parallel region in its constructor, which runs under the loader's lock, and one in a function. */
int members(void)
{
	int count = 0;

#pragma omp parallel num_threads(2)
#pragma omp critical
	count++;
	return count;
}

static __attribute__((constructor)) void start(void)
{
#ifndef __clang__ /* libomp's own start-up needs that lock */
	members();
#endif
}
