/* The call tree: stacks by function name alone, with the kernel's frames after the user's. */
#pragma once
#include <stdbool.h>

#include "recording/dictionary.h"

/* Why time has no stack. Each gap is also a function_id. */
enum gap {
	GAP_NONE,
	GAP_UNSAMPLED,
	GAP_LOST,
	GAP_COUNT,
};

/* A name, and whether it is the kernel's. 0 is none. */
typedef uint32_t function_id;
/* A path from the root, which is 0. A caller's number is smaller than its callee's. */
typedef uint32_t call_id;

#define KERNEL_SUFFIX "_[k]"

function_id frame_function(const struct frame *frame);
/* One more than the highest function_id. */
size_t function_count(const struct dictionary *dictionary);
bool function_is_kernel(function_id function);
/* With KERNEL_SUFFIX where that applies. The caller frees it. */
char *function_name(const struct dictionary *dictionary, function_id function);

struct call {
	call_id caller;
	function_id function;
};

struct call_tree {
	struct call_entry {
		struct call key;
	} * calls;	    /* stb_ds map, by call_id */
	call_id *of_stacks; /* by stack_id */
	struct joined_stacks {
		struct joint {
			call_id user;
			stack_id kernel;
		} key;
		call_id value;
	} * joined;
};

/* `folded` is the recording's, or NULL. Stacks that it replaces get no calls. */
void call_tree_init(struct call_tree *tree, const struct dictionary *dictionary,
		    const stack_id *folded);
void call_tree_deinit(struct call_tree *tree);

/* These find or add. */
call_id call_tree_add(struct call_tree *tree, call_id caller, function_id function);
call_id call_tree_join(struct call_tree *tree, const struct dictionary *dictionary, stack_id user,
		       stack_id kernel);

size_t call_tree_size(const struct call_tree *tree);
static inline struct call call_tree_get(const struct call_tree *tree, call_id id)
{
	return tree->calls[id].key;
}

/* An stb_ds array for the caller to free, root first. */
function_id *call_tree_list(const struct call_tree *tree, call_id id);
