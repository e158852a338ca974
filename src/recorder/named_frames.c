#include "recorder/named_frames.h"

frame_id add_symbol_frame(struct dictionary *dictionary, const struct symbol *symbol)
{
	static const enum frame_type types[] = {
		[SYMBOL_NATIVE] = FRAME_NATIVE,
		[SYMBOL_KERNEL] = FRAME_KERNEL,
		[SYMBOL_JIT] = FRAME_JIT,
		[SYMBOL_INTERPRETED] = FRAME_INTERPRETED,
	};
	struct module module = { dictionary_add_string(dictionary, symbol->module_path),
				 dictionary_add_string(dictionary, symbol->build_id) };
	struct frame frame = {
		.file_offset = symbol->file_offset,
		.address = symbol->address,
		.module = dictionary_add(dictionary, TABLE_MODULE, &module),
		.function = dictionary_add_string(dictionary, symbol->function),
		.file = dictionary_add_string(dictionary, symbol->file),
		.line = symbol->line,
		.type = types[symbol->type],
		.flags = (symbol->inlined ? FRAME_INLINED : 0) |
			 (symbol->unnamed ? FRAME_UNNAMED : 0) | symbol->roles,
	};
	return dictionary_add(dictionary, TABLE_FRAME, &frame);
}
