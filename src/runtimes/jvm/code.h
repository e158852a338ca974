/* HotSpot's code cache: what lies at an address, and which methods were inlined there. */
#pragma once
#include "runtimes/jvm/vm.h"

enum blob_kind {
	BLOB_NONE, /* outside the cache, or free */
	BLOB_INTERPRETER,
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_STUB,
};

struct blob {
	enum blob_kind kind;
	uint64_t address, code;
	uint64_t frame_bytes; /* with the return address; 0 if that is not fixed */
	char name[48];
};

struct blob blob_at(const struct vm *vm, uint64_t pc);

/* The rest are for compiled code. */

/* Whether a frame that returns there was deoptimized, and has its true pc in a slot. */
bool is_deoptimizing(const struct vm *vm, const struct blob *blob, uint64_t pc);
/* Whether the compiler described that very address, as it does for calls and safepoints. */
bool is_described(const struct vm *vm, const struct blob *blob, uint64_t pc);

struct scope {
	uint64_t method;
	int64_t index; /* of the bytecode; negative if that is not known */
};

enum {
	MAX_SCOPES = 128
};

/* The methods that surely run there, outermost first. Returns how many, which is at least one. */
size_t find_scopes(const struct vm *vm, const struct blob *blob, uint64_t pc, bool is_caller,
		   struct scope scopes[MAX_SCOPES]);
