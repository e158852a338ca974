/* Whose code a frame is. */
#pragma once
#include "recording/dictionary.h"

enum owner {
	OWNER_RUNTIME, /* the kernel, a language's runtime or standard library, or a marker */
	OWNER_LOADER,  /* ld.so */
	OWNER_HELPER,  /* inlined from one of the program's headers */
	OWNER_LIBRARY, /* any other shared library of the system */
	OWNER_PROGRAM,
};

/* An array of enum owner by frame_id, for the caller to free. */
uint8_t *find_owners(const struct dictionary *dictionary);
