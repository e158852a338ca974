/* The Go code of a binary: its table of functions, and whose code each one is. */
#pragma once
#include "runtimes/go/table.h"
#include "symbols/worker/elf_file.h"

/* It points into the file. A zeroed one has no functions. */
struct go_code {
	struct go_table table;
	struct go_build build;
	struct byte_reader root; /* what the paths of the standard library begin with */
};

void go_code_init(struct go_code *code, const struct elf_file *file);

/* As in Go's own dumps, which leave out type arguments. The caller frees it. */
char *go_display_name(const char *function);
/* enum frame_role */
unsigned go_roles(const struct go_code *code, const struct go_source *source);
