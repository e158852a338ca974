/* Where Go's runtime keeps what dwell reads, in bytes. Each binary describes its own structs. */
#pragma once
#include <stdint.h>

enum go_root {
	GO_ALL_GOROUTINES, /* the slice runtime.allgs */
};

enum {
	/* cgo's own C code relies on a goroutine beginning with these. */
	GO_STACK_LOW = 0,
	GO_STACK_HIGH = 8,
	GO_MOST_GOROUTINE_BYTES = 1024,
	GO_PIECE_BYTES = 256, /* divides the bounds of every stack */
};

struct go_layout {
	int16_t current_goroutine; /* from the thread pointer; 0 if not known */
	/* In runtime.g. */
	uint16_t goroutine_bytes, machine, saved_sp, saved_pc, status, id, entry, wait_reason,
		turns;
	/* In runtime.m, which stands for a thread. */
	uint16_t system_goroutine, user_goroutine, vdso_sp, vdso_pc;
};
