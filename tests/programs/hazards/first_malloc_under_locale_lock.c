// The first allocation of the process comes from inside newlocale, which holds libc's locale lock for writing.
// marked: 10
// plugin: link
#include "hazard.h"

#include <locale.h>

#ifdef PLUGIN
locale_t early_locale;

static __attribute__((constructor)) void locale_make(void)
{
	early_locale = newlocale(LC_ALL_MASK, "POSIX", NULL);
}
#else
extern locale_t early_locale;

int main(void)
{
	alarm(20);
	CHECK(early_locale);
	freelocale(early_locale);
	CHECK(setlocale(LC_ALL, "C") && setlocale(LC_ALL, "C"));
	mark(10);
	return 0;
}
#endif
