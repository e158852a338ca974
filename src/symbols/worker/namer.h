/*
 * Turns frames into symbol numbers. The first time that it meets an address, it works out the
 * symbols there and writes them to the channel.
 */
#pragma once
#include "symbols/channel.h"
#include "symbols/worker/jit_file.h"
#include "symbols/worker/kernel_symbols.h"
#include "symbols/worker/unwind.h"

struct named_place {
	uint64_t key;	    /* a file offset; in generated code, an address or a function */
	uint32_t *numbers;  /* outermost first */
	bool may_be_folded; /* several functions may share this code */
};

struct kernel_name {
	uint32_t number;
	uint8_t role;
	bool has_role, has_number;
};

/* Zero it, and set `channel` and `kernel`. */
struct namer {
	struct channel *channel;
	struct kernel_symbols kernel;
	struct kernel_name *kernel_names; /* for each kernel function, then for any other address */
	struct kernel_place {
		uint64_t address;
		const struct range *function;
	} recent_kernel_places[4096]; /* by a hash of the address; a search misses the CPU's caches
				       */
	bool told_of_hidden_kernel;
	struct {
		const void *key; /* a binary, jit_file or runtime_type; NULL for unlisted code */
		struct named_place *value;
	} * places;
	uint32_t next_number, *free_numbers;
};

/* Both take frames leaf first, and append to the array `numbers` root first. */
void name_user_frames(struct namer *namer, const struct frame *frames, bool reach_root,
		      const struct jit_sources *jit, const struct runtime_calls *calls,
		      uint32_t **numbers);
void name_kernel_frames(struct namer *namer, const uint64_t *addresses, size_t depth,
			uint32_t **numbers);

/* These append to `numbers` what symbolizer_submit_place() promises. */
void name_recorded_place(struct namer *namer, struct binary *binary, uint64_t file_offset,
			 uint64_t address, uint32_t **numbers);
void name_recorded_generated_code(struct namer *namer, struct jit_file *file, uint64_t address,
				  uint32_t **numbers);

/* Frees the numbers of the symbols of a binary or jit_file for other use. */
void namer_forget(struct namer *namer, const void *module);
