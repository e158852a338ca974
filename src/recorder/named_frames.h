/* Puts what the symbolizer has named into a dictionary. */
#pragma once
#include "recording/dictionary.h"
#include "symbols/symbolizer.h"

frame_id add_symbol_frame(struct dictionary *dictionary, const struct symbol *symbol);
