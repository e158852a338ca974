#include "symbols/worker/namer.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "symbols/symbolizer.h"
#include "symbols/worker/demangle.h"

void namer_forget(struct namer *namer, const struct binary *binary)
{
	struct named_place *places = hmget(namer->places, binary);
	map_each(place, places) {
		array_each(number, place->numbers)
			arrput(namer->free_numbers, *number);
		arrfree(place->numbers);
	}
	hmfree(places);
	(void)hmdel(namer->places, binary);
}

static uint32_t announce(struct namer *namer, const struct symbol *symbol)
{
	uint32_t number =
		arrlen(namer->free_numbers) ? arrpop(namer->free_numbers) : namer->next_number++;
	uint8_t **body = channel_begin(namer->channel, REPLY_SYMBOL);
	put_varint(body, number);
	put_varint(body, symbol->origin);
	put_varint(body, symbol->line);
	put_varint(body, symbol->file_offset);
	put_varint(body, symbol->inlined);
	put_varint(body, symbol->unnamed);
	put_text(body, symbol->function);
	put_text(body, symbol->file ?: "");
	put_text(body, symbol->module_path ?: "");
	put_text(body, symbol->build_id ?: "");
	channel_end(namer->channel);
	return number;
}

/* A build that hides its directory, as Debian's do, gives a relative one that adds nothing. */
static char *source_path(const struct source_frame *source)
{
	if (!source->file)
		return NULL;
	if (source->file[0] == '/' || !source->directory || source->directory[0] != '/')
		return xstrndup(source->file, MAX_TEXT_BYTES);
	return xasprintf("%.*s/%.*s", MAX_TEXT_BYTES, source->directory, MAX_TEXT_BYTES,
			 source->file);
}

static uint32_t *name_native_code(struct namer *namer, struct binary *binary, uint64_t file_offset)
{
	uint64_t address = file_offset, start = file_offset;
	const char *elf_name = NULL;
	if (elf_file_address(&binary->file, file_offset, &address))
		elf_name = binary_function(binary, address, &start);
	AUTO_ARRAY struct source_frame *sources = source_map_find(binary_source(binary), address);

	uint32_t *numbers = NULL;
	array_each(source, sources) {
		bool inlined = source != sources;
		const char *raw = !inlined && elf_name ? elf_name : source->function;
		if (inlined && !raw)
			continue;
		AUTO_FREE char *function =
			raw ? display_name(raw)
			    : xasprintf("%s+0x%" PRIx64, basename(binary->path), start);
		AUTO_FREE char *file = source_path(source);
		struct symbol symbol = { .origin = SYMBOL_NATIVE,
					 .function = function,
					 .file = file,
					 .line = source->line,
					 .module_path = binary->path,
					 .build_id = binary_build_id(binary),
					 .file_offset = file_offset,
					 .inlined = inlined,
					 .unnamed = !raw };
		arrput(numbers, announce(namer, &symbol));
	}
	return numbers;
}

static uint32_t *name_place(struct namer *namer, struct binary *binary, uint64_t file_offset)
{
	uint32_t *numbers = NULL;
	if (binary) {
		binary_enter(binary);
		numbers = name_native_code(namer, binary, file_offset);
		binary_leave(binary);
	} else {
		struct symbol symbol = { SYMBOL_JIT, "[generated code]", .unnamed = true };
		arrput(numbers, announce(namer, &symbol));
	}
	return numbers;
}

void name_user_frames(struct namer *namer, const struct frame *frames, uint32_t **numbers)
{
	struct named_place **places = NULL;
	for (ptrdiff_t i = arrlen(frames) - 1; i >= 0; i--) {
		struct binary *binary = frames[i].binary;
		if (!places || binary != frames[i + 1].binary) {
			if (hmgeti(namer->places, binary) < 0)
				hmput(namer->places, binary, NULL);
			places = &hmgetp(namer->places, binary)->value;
		}
		uint64_t key = binary ? frames[i].file_offset : 0;
		struct named_place place = hmgets(*places, key);
		if (!place.numbers) {
			place = (struct named_place){ key, name_place(namer, binary, key) };
			hmputs(*places, place);
		}
		array_each(number, place.numbers)
			arrput(*numbers, *number);
	}
}

static struct kernel_name *kernel_name_of(struct namer *namer, const struct range *function)
{
	const struct range *functions = namer->kernel.functions;
	if (!namer->kernel_names)
		namer->kernel_names = xcalloc(arrlen(functions) + 1, sizeof *namer->kernel_names);
	return &namer->kernel_names[function ? function - functions : arrlen(functions)];
}

/* Our BPF programs and their trampolines are loaded after the table is read, and are not in it. */
static enum tracing_role role_of(struct namer *namer, const struct range *function)
{
	if (!function)
		return TRACING_GLUE;
	struct kernel_name *name = kernel_name_of(namer, function);
	if (!name->has_role)
		name->role = kernel_tracing_role(kernel_function_name(&namer->kernel, function));
	name->has_role = true;
	return name->role;
}

/* No address goes into a symbol: it would give away where the kernel is loaded. */
static uint32_t number_of(struct namer *namer, const struct range *function)
{
	struct kernel_name *name = kernel_name_of(namer, function);
	if (name->has_number)
		return name->number;
	struct symbol symbol = { SYMBOL_KERNEL, "[kernel]", .module_path = "[kernel]",
				 .unnamed = !function };
	AUTO_FREE char *text = NULL;
	if (function) {
		text = display_name(kernel_function_name(&namer->kernel, function));
		symbol.function = text;
		symbol.module_path = kernel_function_module(&namer->kernel, function);
	}
	name->has_number = true;
	return name->number = announce(namer, &symbol);
}

static void tell_of_hidden_kernel(struct namer *namer)
{
	if (namer->told_of_hidden_kernel)
		return;
	namer->told_of_hidden_kernel = true;
	put_text(channel_begin(namer->channel, REPLY_NOTE),
		 "kernel frames are left out, as /proc/kallsyms gives no addresses; "
		 "that takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
	channel_end(namer->channel);
}

void name_kernel_frames(struct namer *namer, const uint64_t *addresses, size_t depth,
			uint32_t **numbers)
{
	if (!depth)
		return;
	if (!arrlen(namer->kernel.functions)) {
		tell_of_hidden_kernel(namer);
		return;
	}
	const struct range *functions[depth];
	size_t leaf = 0;
	for (size_t i = 0; i < depth; i++) {
		functions[i] = ranges_find(namer->kernel.functions, addresses[i] - (i > 0));
		enum tracing_role role = role_of(namer, functions[i]);
		if (role == TRACING_HOOK || (role == TRACING_GLUE && i == leaf))
			leaf = i + 1;
	}
	while (depth-- > leaf)
		arrput(*numbers, number_of(namer, functions[depth]));
}
