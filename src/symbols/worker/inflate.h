/* Unpacks compressed debug sections, several times as fast as libelf does with zlib. */
#pragma once
#include "symbols/worker/elf_file.h"

/* Leaves a section as it is unless it is sound zlib data. The file owns the unpacked bytes. */
void inflate_debug_sections(struct elf_file *file);
