/* Text with {NAME} in it. Braces around anything but a parameter stay, and so does ${NAME}. */
#pragma once
#include "experiment/parameters.h"

/* The caller frees the result of these. NULL gives NULL. */
char *expand_word(const char *text, struct setting setting);
/* For /bin/sh, where each value stays one word and is never run, inside quotes or out of them. */
char *expand_script(const char *text, struct setting setting);

/*
 * Looks through an stb_ds array of all the texts. Fails on what must be a misspelt parameter, and
 * appends a sentence to `warnings`, for the caller to free, for what may be a mistake.
 */
MUST_CHECK struct error *check_templates(const char *const *texts,
					 const struct parameter *parameters, char ***warnings);
