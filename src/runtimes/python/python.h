/* CPython. docs/python.md says which versions, and how they are read. */
#pragma once
#include "runtimes/runtime.h"

typedef const struct target_memory *walked_memory;

static inline bool read_walked(walked_memory memory, void *to, uint64_t size, uint64_t address)
{
	return memory->read(memory, to, size, address);
}

#include "runtimes/python/walk.h"

extern const struct runtime_type python_runtime;

/* As in struct runtime_type. */
uint32_t python_line_at(const struct runtime_plan *plan, struct byte_reader table,
			uint32_t first_line, int64_t position);
void python_list_tasks(walked_memory memory, struct runtime_walk *walk, uint64_t **tasks);
void python_walk_task(walked_memory memory, struct runtime_walk *walk, uint64_t task);
