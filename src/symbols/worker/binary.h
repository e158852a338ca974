/* A module as the worker reads it. Each part is loaded when it is first needed. */
#pragma once
#include "symbols/worker/go_table.h"
#include "symbols/worker/host.h"
#include "symbols/worker/rules.h"
#include "symbols/worker/source_map.h"
#include "symbols/worker/symbol_table.h"

struct binary {
	uint64_t id;
	char *path;
	enum module_access access;
	const struct binary_host *host; /* or NULL */
	bool is_vdso;
	const struct runtime_type *runtime; /* that it holds, or NULL */
	struct elf_file file;
	struct rule_cache rules;
	struct go_code go; /* once it has been entered */

	/* The rest is private: use the functions below. */
	unsigned loaded_parts;
	bool is_foreign;
	char *build_id;
	struct elf_file debug_file, shared_debug_file, mini_debug_file;
	Dwarf *dwarf, *shared_dwarf;
	Dwarf_CFI *eh_frame;
	struct range *cfi_functions;
	struct symbol_table symbols, variables;
	char **variable_names; /* for each of `variables`, once it has been displayed */
	struct source_map source;
};

/* Takes the descriptor, which is -1 for the vDSO and with ACCESS_NONE. */
struct binary *binary_create(const struct binary_host *host, uint64_t id, const char *path,
			     enum module_access access, int fd);
/* For a module of a recording: its own file is read only if that has this build id. */
void binary_expect_build_id(struct binary *binary, const char *build_id);
void binary_destroy(struct binary *binary);

/* Brackets each use of what follows, so that a crash is blamed on this binary. */
void binary_enter(struct binary *binary);
void binary_leave(struct binary *binary);

const char *binary_build_id(const struct binary *binary);
bool binary_is_foreign(const struct binary *binary);

/* These take the addresses of elf_file_address(). */

/* From .eh_frame or .debug_frame, or NULL. The caller frees it. */
Dwarf_Frame *binary_cfi(struct binary *binary, uint64_t address);
/* The raw name of the function, or NULL. `start` is its start if that is known, else `address`. */
const char *binary_function(struct binary *binary, uint64_t address, uint64_t *start);
/* Whether a function starts at or just before the address for sure, symbols or not. */
bool binary_entry_point(struct binary *binary, uint64_t address, uint64_t *start);
/* The code around the address that one entry of .eh_frame, or else one symbol, covers. */
bool binary_function_range(struct binary *binary, uint64_t address, struct range *range);
/* An array for the caller of every raw name of the function at the address. */
const char **binary_aliases(struct binary *binary, uint64_t address);
/* The displayed name of the variable that covers the address, or NULL. The binary owns it. */
const char *binary_variable(struct binary *binary, uint64_t address, struct range *extent);
struct source_map *binary_source(struct binary *binary);
