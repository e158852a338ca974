#pragma once
#include <stdbool.h>

/*
 * Gives up root and every capability for good, hides our memory from the user that we become, and
 * ties our life to the parent's. Returns false on failure. Where there is no other user to become,
 * the uid stays.
 */
bool confine_worker(void);
