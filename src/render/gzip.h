/* Compression for the formats that ask for it. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Returns an stb_ds array for the caller to free. */
uint8_t *gzip(const void *bytes, size_t size);
