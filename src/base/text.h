/* Making untrusted names safe to show. */
#pragma once

/*
 * A copy that is valid UTF-8 and cannot steer a terminal: invalid bytes, control characters and
 * direction overrides become \xNN. The caller frees it. Needs a UTF-8 LC_CTYPE, which main() sets;
 * without one, everything outside ASCII is escaped.
 */
char *text_printable(const char *untrusted);
