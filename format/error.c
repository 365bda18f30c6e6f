#include "format/error.h"

#include <glib.h>

int fail(struct tracerun_error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (error)
		g_vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	return code;
}
