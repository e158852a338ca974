/* The full names of functions in DWARF. */
#pragma once
#include <elfutils/libdw.h>
#include <stdbool.h>

#define each_child(child, parent)                                                                  \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

enum {
	MAX_DIE_DEPTH = 128
};

/* An attribute of the entry or of those that it completes, or NULL. */
const char *die_text(Dwarf_Die *die, int attribute);
/* Gives the entry that declares a function, for a definition or an inlined call of it. */
Dwarf_Die die_declaration(Dwarf_Die *function);
/* The function's C++ or Rust symbol, or NULL. */
const char *die_mangled_name(Dwarf_Die *function);

/*
 * g++ gives no symbol to a C++ function that other files cannot see. This puts its name together
 * from the namespaces, classes and functions around it, or gives NULL. The caller frees it.
 */
char *die_qualified_name(Dwarf_Die *function);
