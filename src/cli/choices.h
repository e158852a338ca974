/* An option whose value is one of a few words. */
#pragma once
#include <stddef.h>

/* Returns the word's index, or ends dwell with a list of them. A NULL name is passed over. */
size_t parse_choice(const char *option, const char *word, const char *const *names, size_t count);

/* Says what is wrong with the command line, and ends dwell with EXIT_USAGE. */
__attribute__((format(printf, 1, 2), noreturn)) void fail_usage(const char *format, ...);
