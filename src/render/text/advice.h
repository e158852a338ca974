/* What to do about what a recording lacks. Each remedy is one that can work for this recording. */
#pragma once
#include "analysis/blind_spots.h"

/* The JSON key for a reason that a stack is truncated; NULL for another end. */
const char *truncation_key(enum stack_end end);

/*
 * "they are deeper than dwell copies. Raise record's --stack-limit", to follow "because". For
 * STACK_WHOLE, a sentence on the time that has no sample.
 */
const char *advise_on_stacks(const struct profile *profile, enum stack_end reason);
/* To follow the name of a program. */
const char *advise_on_blind_spot(enum blind_spot spot);
/* Why turns are missing, a newline, and what would record them. The caller frees it. */
char *describe_missing_turns(const struct recording *recording);
