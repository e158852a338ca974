/* The three families of event names, behind one interface. */
#pragma once
#include "base/containers.h"
#include "capture/counters/plan.h"

#define MAX_TERMS 5

/* What a name stands for. All zeros is an empty one. */
struct definition {
	char *name;    /* its canonical spelling */
	char *absence; /* why this machine has no such event; or NULL */
	bool is_preset;
	int term_count; /* 0 under `absence` */
	struct defined_term {
		struct kernel_event event;
		int32_t factor;
	} terms[MAX_TERMS];
};

void definition_deinit(struct definition *definition);
/* Empties its terms, and takes `reason` over. */
void definition_set_absent(struct definition *definition, char *reason);

/*
 * Each fills an empty definition, or leaves it so if the name is not of its family. Names come in
 * any letter case, and without :u or :k.
 */
void define_perf_event(const char *name, struct definition *definition);
void define_preset(const char *name, struct definition *definition);
/* It fails if the event is known, but its unit masks or modifiers are wrong. */
MUST_CHECK struct error *define_native_event(const char *name, struct definition *definition);

enum event_family {
	FAMILY_SOFTWARE,
	FAMILY_HARDWARE,
	FAMILY_CACHE,
	FAMILY_PRESET,
	FAMILY_NATIVE,
	FAMILY_COUNT,
};

struct catalog_entry {
	enum event_family family;
	char *name;
	const char *alias; /* or NULL */
	char *description;
};

/* These append to an stb_ds array. */
void list_perf_events(struct catalog_entry **catalog);
void list_presets(struct catalog_entry **catalog);
void list_native_events(struct catalog_entry **catalog); /* of this machine's CPU */
/* The names, of any CPU, that `misspelt` may have been meant as. */
void list_native_guesses(const char *misspelt, struct catalog_entry **catalog);

/* The known name that takes the fewest edits to reach. The caller frees it. */
char *nearest_event_name(const char *whole);

void catalog_deinit(struct catalog_entry **catalog);
