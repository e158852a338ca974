/* Makes the rules for code that CFI does not describe. */
#pragma once
#include "symbols/worker/rules.h"
#include "symbols/worker/trace.h"

/* Each takes a rule of kind RULE_NONE with room for every register, and may leave it so. */

void deduce_from_instructions(struct binary *binary, uint64_t address, struct rule *rule);
/* False if this is not Go code. Go's CFI knows neither its roots nor its changes of stack. */
bool deduce_from_go_table(const struct elf_file *file, uint64_t address, struct rule *rule);
void deduce_from_trace(const struct traced_frame *frame, struct rule *rule);
