/* Makes a binary's rules: from its CFI, or else from Go's tables or the instructions themselves. */
#pragma once
#include "symbols/worker/binary.h"
#include "symbols/worker/trace.h"

/* Never NULL. It lasts as long as the binary. */
const struct rule *find_rule(struct binary *binary, uint64_t place);
/* How far the frame pointer is above sp at the place of one of the binary's rules, if that is
 * fixed. */
bool find_fp_distance(struct binary *binary, uint64_t place, int32_t *distance);
/* Takes a rule of kind RULE_NONE with room for every register, and may leave it so. */
void deduce_from_trace(const struct traced_frame *frame, struct rule *rule);
