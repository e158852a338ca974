/* Text that the traces and the database have in common. It is printable, and the caller frees it.
 */
#pragma once
#include "analysis/profile/profile.h"

/* Joined by spaces. */
char *printable_words(const struct dictionary *dictionary, words_id words);
char *printable_function(const struct dictionary *dictionary, function_id function);
/* A function on each line, the leaf first. */
char *printable_stack(const struct profile *profile, call_id call);
