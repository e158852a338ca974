/* Whose code a frame is, and the place in the program's own code that a stack is named after. */
#pragma once
#include "base/thread_state.h"
#include "recording/dictionary.h"

enum owner {
	OWNER_RUNTIME, /* the kernel, a language's runtime or standard library, or a marker */
	OWNER_LOADER,  /* ld.so */
	OWNER_HELPER,  /* inlined from one of the program's headers */
	OWNER_LIBRARY, /* any other shared library of the system, or a script's library */
	OWNER_PROGRAM,
};

/* An array of enum owner by frame_id, for the caller to free. */
uint8_t *find_owners(const struct dictionary *dictionary);

struct site {
	frame_id frame;	 /* 0 only for an empty stack */
	frame_id host;	 /* the function that it was inlined into, or else the same */
	frame_id callee; /* the library or runtime function that it had called, if any */
	frame_id anchor; /* if `frame` is nameless or the collector, its nearest named caller */
	stack_id path;	 /* the stack without the runtime's inner workings */
	enum stack_end end;
	unsigned roles; /* enum frame_role: those that any frame of the stack has */
};

struct sites {
	const struct dictionary *dictionary;
	uint8_t *owners;	     /* enum owner, by frame_id */
	struct landmarks *landmarks; /* by stack_id */
};

void sites_init(struct sites *sites, const struct dictionary *dictionary);
void sites_deinit(struct sites *sites);

/* The site's function or, if that has no name, its anchor's. 0 if neither says anything. */
string_id site_function(const struct sites *sites, struct site site);

/* The rest of the frame's path, from the name of a script's library on; NULL if it is in none. */
const char *find_package(const struct dictionary *dictionary, frame_id id);
/* "usleep" or, in a script's library, "psycopg2.execute". "" for frame 0. The caller frees it. */
char *callee_name(const struct dictionary *dictionary, frame_id callee);

/*
 * Running time goes to the innermost frame of the program or a library. A wait goes to the
 * program's if there is one. Failing those, it is the loader's entry point or the leaf. Where a
 * script's frames are, both go to the innermost of the user's, or else of its libraries'.
 */
struct site sites_find(const struct sites *sites, stack_id user_stack, enum thread_state state);
