/* The values of options: one of a few words, or an amount. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the word's index, or ends dwell with a list of them. A NULL name is passed over. */
size_t parse_choice(const char *option, const char *word, const char *const *names, size_t count);

/* A whole number, which may end with K, M or G if it is a size. Ends dwell if it is none. */
uint64_t parse_amount(const char *option, const char *text, bool is_size, uint64_t least,
		      uint64_t most);

/* A number of rows, where 0 stands for SIZE_MAX. */
size_t parse_limit(const char *option, const char *text);

/* A length of time, in nanoseconds. Ends dwell if it is none. */
uint64_t parse_time_option(const char *option, const char *text);

/* Says what is wrong with the command line, and ends dwell with argp_err_exit_status. */
__attribute__((format(printf, 1, 2), noreturn)) void fail_usage(const char *format, ...);
