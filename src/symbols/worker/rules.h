/* For an address in a binary, how to get from its frame to the caller's. Worked out once. */
#pragma once
#include <elfutils/libdw.h>

#include "base/stack_copy.h"
#include "base/stack_end.h"
#include "symbols/worker/ranges.h"

enum rule_kind {
	RULE_STEP, /* find the frame's base (the CFA), which is the caller's sp, and restore */
	RULE_ROOT,
	RULE_FRAME_POINTER,
	RULE_GO_SWITCH, /* assembly that moves sp; the CFA is where it would be if it had not */
	RULE_NONE,
};

/* Where the caller's value of a register is. */
struct saved_register {
	uint8_t number;
	bool is_in_register; /* the one whose number is `offset` */
	int32_t offset;	     /* from the CFA, if there is no expression */
	Dwarf_Op *location;  /* an array, or NULL */
};

/*
 * A place is the file offset of the instruction that is about to run. With this bit, it is that of
 * the last byte of the call or system call that is under way.
 */
#define PLACE_IS_PAST (UINT64_C(1) << 63)

static inline uint64_t place_offset(uint64_t place)
{
	return place & ~PLACE_IS_PAST;
}

struct rule {
	uint64_t place;
	enum rule_kind kind;
	enum stack_end why_none;
	bool is_signal_frame; /* its caller was interrupted, and made no call */
	bool ends_call;	      /* the next address could be a return address */
	bool is_coroutine_root;
	bool is_planted; /* a runtime returns here without having called */
	enum __attribute__((packed)) go_part {
		GO_ORDINARY,
		GO_CROSSING,  /* it goes on to the system stack, for the goroutine that called it */
		GO_STAND_IN,  /* for a crossing, on the goroutine's stack. It is no frame */
		GO_SCHEDULER, /* from here on, the thread no longer works for that goroutine */
	} go_part;

	bool is_from_cfi, is_measured;
	int32_t fp_distance; /* see find_fp_distance(); negative if there is none */

	uint8_t cfa_register, saved_count;
	int32_t cfa_offset;
	register_set kept_registers; /* a bit for each that the caller has the same value in */
	Dwarf_Op *cfa_expression;    /* an array; if not NULL, it replaces register and offset */
	struct saved_register saved[];
};

enum {
	RECENT_RULES = 2048
};

/* A zeroed one is empty. */
struct rule_cache {
	const struct rule **recent; /* direct-mapped, in front of the slower map */
	struct {
		uint64_t key;
		struct rule *value;
	} * by_place;
	struct range *likely_entries;
	bool has_likely_entries;
	bool was_checked_for_v8, contains_v8;
};

void rule_cache_deinit(struct rule_cache *cache);

static inline size_t recent_rule_slot(uint64_t place)
{
	return (place ^ place >> 11) % RECENT_RULES;
}

/* NULL unless it was used lately. */
static inline const struct rule *recent_rule(const struct rule_cache *cache, uint64_t place)
{
	const struct rule *rule = cache->recent ? cache->recent[recent_rule_slot(place)] : NULL;
	return rule && rule->place == place ? rule : NULL;
}
