/*
 * Turns frames into symbol numbers. The first time that it meets an address, it works out the
 * symbols there and writes them to the channel.
 */
#pragma once
#include "symbols/channel.h"
#include "symbols/worker/kernel_symbols.h"
#include "symbols/worker/unwind.h"

struct named_place {
	uint64_t key;	   /* a file offset */
	uint32_t *numbers; /* outermost first */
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
	bool told_of_hidden_kernel;
	struct {
		const struct binary *key; /* NULL for generated code */
		struct named_place *value;
	} * places;
	uint32_t next_number, *free_numbers;
};

/* Both take frames leaf first, and append to the array `numbers` root first. */
void name_user_frames(struct namer *namer, const struct frame *frames, uint32_t **numbers);
void name_kernel_frames(struct namer *namer, const uint64_t *addresses, size_t depth,
			uint32_t **numbers);

/* Frees the numbers of its symbols for other use. */
void namer_forget(struct namer *namer, const struct binary *binary);
