#include "base/error.h"

#include <stdarg.h>
#include <string.h>

struct error *error_new(const char *format, ...)
{
	struct error *error = xcalloc(1, sizeof *error);
	va_list args;
	va_start(args, format);
	error->message = xvasprintf(format, args);
	va_end(args);
	return error;
}

struct error *error_errno(int errnum, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *what = xvasprintf(format, args);
	va_end(args);
	struct error *error = error_new("%s: %s", what, strerror(errnum));
	error->errnum = errnum;
	return error;
}

void error_destroy(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
