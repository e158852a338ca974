/*
 * A function that can fail returns NULL or an error that the caller owns. Its result comes back
 * through its last parameter.
 */
#pragma once
#include "base/memory.h"

struct error {
	int errnum;    /* the errno behind it, or 0 */
	char *message; /* the cause; after a newline, the way out if there is one */
};

#define MUST_CHECK __attribute__((warn_unused_result))

PRINTF_LIKE(1) __attribute__((returns_nonnull)) struct error *error_new(const char *format, ...);

/* Like error_new(), with ": " and the text of errnum appended. */
PRINTF_LIKE(2)
__attribute__((returns_nonnull)) struct error *error_errno(int errnum, const char *format, ...);

/* Accepts NULL. */
void error_destroy(struct error *error);

/* Returns the error of `call`, if any, from the enclosing function. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *try_error_ = (call);                                                 \
		if (try_error_)                                                                    \
			return try_error_;                                                         \
	} while (0)

static inline void error_cleanup(struct error **error)
{
	error_destroy(*error);
}
#define AUTO_ERROR __attribute__((cleanup(error_cleanup)))
