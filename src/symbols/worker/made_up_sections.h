/* A file needs no section headers to run, and a copy from a process's memory has none. */
#pragma once
#include "symbols/worker/elf_file.h"

/* Gives such a parsed file the sections that its segments tell of, so that it reads like others. */
void make_up_sections(struct elf_file *file);
