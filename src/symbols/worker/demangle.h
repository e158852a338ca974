#pragma once

/*
 * The name of a function as its author would write it: demangled, and without parameters, symbol
 * version, hash, or the suffix of a compiler's clone. The caller frees it.
 */
char *display_name(const char *symbol);
/* The same with its parameters, as it stands before the names of its local classes and lambdas. */
char *enclosing_function_name(const char *symbol);
/* Like display_name(), for a variable. The number that gcc gives a function's static one is cut
 * too. */
char *variable_display_name(const char *symbol);
