/* An allocation inside two inlined functions of a C++ class. */
#include <cstdlib>

namespace shop
{
void *volatile kept;

template <typename Item> struct Shelf {
	__attribute__((always_inline)) void *make(int count)
	{
		return malloc(sizeof(Item) * count); /* innermost */
	}
	__attribute__((always_inline)) void fill(int count)
	{
		kept = make(count); /* between */
	}
};

__attribute__((noinline)) void stock(int count)
{
	Shelf<char>().fill(count); /* outermost */
}
} // namespace shop

int main(int argc, char ** /* argv */)
{
	shop::stock(4320 + argc);
	return 0;
}
