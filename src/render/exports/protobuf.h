/* Writing protocol buffers. Each function appends one field to an stb_ds array. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* A varint: any int, uint, bool or enum field but the zigzag ones. */
void pb_number(uint8_t **out, int field, uint64_t value);
void pb_fixed64(uint8_t **out, int field, uint64_t value);
void pb_double(uint8_t **out, int field, double value);
void pb_bytes(uint8_t **out, int field, const void *bytes, size_t size);
/* The text is written as it is. A strict reader wants valid UTF-8. */
void pb_text(uint8_t **out, int field, const char *text);
/* A nested message or a packed list. Frees `*inner` and leaves it NULL, ready for the next. */
void pb_message(uint8_t **out, int field, uint8_t **inner);
