/* Names the variable at an address of a process. */
#pragma once
#include "symbols/worker/unwind.h"

/*
 * Appends the name as put_text() does, or "" if no module has a symbol there. A variable too large
 * to be just a lock gets the offset too: "table+0x40". `regions` is as for unwind().
 */
void put_data_name(uint8_t **buffer, const struct region *regions, uint64_t address);
