#include "symbols/worker/namer.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "runtimes/runtimes.h"
#include "runtimes/session.h"
#include "symbols/symbol.h"
#include "symbols/worker/demangle.h"
#include "symbols/worker/plt.h"

#define GENERATED_CODE "[generated code]"
/* Sets the key of a listed function apart from every user address. */
#define LISTED_FUNCTION (UINT64_C(1) << 63)
/* Likewise for a pair of file offsets, of 31 bits each: a call, and a place in its callee. */
#define CALLED_PLACE (UINT64_C(1) << 63)
/* A runtime keeps making code. Past this, its places are forgotten, and named again as they come.
 */
#define MAX_GENERATED_PLACES 16384

static void place_by_anchors(const struct frame *frames, const struct runtime_calls *calls,
			     size_t *frames_below)
{
	size_t count = arrlenu(frames), at = 0;
	for (size_t i = 0; i < calls->count; i++) {
		uint64_t anchor = calls->calls[i].anchor;
		/* A handler's frames on a signal stack can lie above the anchor or below it. */
		while (at < count &&
		       !(at + 1 < count && anchor >= frames[at].sp && anchor < frames[at + 1].sp &&
			 frames[at].binary && frames[at].binary->runtime))
			at++;
		frames_below[i] = at;
	}
}

static bool is_evaluator(const struct frame *frame, const char *evaluator)
{
	struct binary *binary = frame->binary;
	if (!binary || !binary->runtime || !evaluator)
		return false;
	uint64_t address = 0, start;
	binary_enter(binary);
	elf_file_address(&binary->file, frame->file_offset, &address);
	const char *name = binary_function(binary, address, &start);
	binary_leave(binary);
	return name && strncmp(name, evaluator, strlen(evaluator)) == 0;
}

/* The innermost evaluator may not have its call yet, so counting is surer from the root. */
static void place_by_counting(const struct frame *frames, bool reach_root,
			      const struct runtime_calls *calls, size_t *frames_below)
{
	AUTO_ARRAY size_t *evaluators = NULL;
	for (size_t i = 0; i < arrlenu(frames); i++)
		if (is_evaluator(&frames[i], runtime_types[calls->runtime]->evaluator))
			arrput(evaluators, i);
	ptrdiff_t count = arrlen(evaluators), next = -!!(calls->calls[0].roles & ROLE_COLLECTOR);
	if (reach_root && !calls->is_cut)
		next = count - (ptrdiff_t)calls->count;
	for (size_t i = 0; i < calls->count; i++, next++)
		frames_below[i] = MAX(next, 0) < count ? evaluators[MAX(next, 0)]
				  : reach_root	       ? 0
						       : arrlenu(frames);
}

/*
 * `frames` is an array, leaf first. Sets, for each call, how many native frames lie on its leaf
 * side. A call whose native frame was not reached lies beyond them all.
 */
static void place_calls(const struct frame *frames, bool reach_root,
			const struct runtime_calls *calls, size_t *frames_below)
{
	if (calls->count && calls->calls[0].anchor)
		place_by_anchors(frames, calls, frames_below);
	else if (calls->count)
		place_by_counting(frames, reach_root, calls, frames_below);
}

void namer_forget(struct namer *namer, const void *module)
{
	struct named_place *places = hmget(namer->places, module);
	map_each(place, places) {
		array_each(number, place->numbers)
			arrput(namer->free_numbers, *number);
		arrfree(place->numbers);
	}
	hmfree(places);
	map_remove(namer->places, module);
}

static uint32_t announce(struct namer *namer, const struct symbol *symbol)
{
	uint32_t number =
		arrlen(namer->free_numbers) ? arrpop(namer->free_numbers) : namer->next_number++;
	uint8_t **body = channel_begin(namer->channel, REPLY_SYMBOL);
	put_varint(body, number);
	put_varint(body, symbol->type);
	put_varint(body, symbol->line);
	put_varint(body, symbol->file_offset);
	put_varint(body, symbol->address);
	put_varint(body, symbol->since_ns);
	put_varint(body, symbol->inlined);
	put_varint(body, symbol->unnamed);
	put_varint(body, symbol->roles);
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

static char *plt_name(struct binary *binary, uint64_t address)
{
	struct plt_entry entry;
	if (!find_plt_entry(&binary->file, address, &entry))
		return NULL;
	uint64_t start;
	const char *raw = entry.name ?: binary_function(binary, entry.resolver, &start);
	AUTO_FREE char *name = raw ? display_name(raw) : NULL;
	return name ? xasprintf("%s@plt", name) : NULL;
}

/* The symbol at the address that is displayed as `name`, or with that in it; or NULL. */
static const char *find_alias(struct binary *binary, uint64_t address, const char *name,
			      bool is_part)
{
	AUTO_ARRAY const char **aliases = binary_aliases(binary, address);
	array_each(alias, aliases) {
		AUTO_FREE char *shown = display_name(*alias);
		if (is_part ? strstr(shown, name) != NULL : strcmp(shown, name) == 0)
			return *alias;
	}
	return NULL;
}

/* So that a function has one name, whether it was inlined or not. */
static void prefer_symbols(struct binary *binary, struct source_frame *sources)
{
	for (struct source_frame *call = sources + 1; call < sources + arrlen(sources); call++) {
		if (!call->copy_address || !call->own_name)
			continue;
		/* The two spell the arguments of templates differently. */
		AUTO_FREE char *name = xstrndup(call->own_name, strcspn(call->own_name, "<"));
		call->function =
			find_alias(binary, call->copy_address, name, true) ?: call->function;
	}
}

/* A compiler that splits a function describes one part as inlined into the other. */
static void fold_aliases(struct binary *binary, uint64_t address, const char *shown,
			 struct source_frame *sources)
{
	while (arrlen(sources) > 1 && sources[1].function) {
		AUTO_FREE char *inner = display_name(sources[1].function);
		/* Under the same name, it may be a true recursive call. */
		if (strcmp(inner, shown) == 0 || !find_alias(binary, address, inner, false))
			return;
		arrdel(sources, 0);
	}
}

static bool is_same_name(const char *a, const char *b)
{
	AUTO_FREE char *first = display_name(a), *second = display_name(b);
	return strcmp(first, second) == 0;
}

static void announce_source(struct namer *namer, struct symbol symbol,
			    const struct source_frame *source, uint32_t **numbers)
{
	AUTO_FREE char *file = source_path(source);
	symbol.file = file;
	symbol.line = source->line;
	arrput(*numbers, announce(namer, &symbol));
}

/* By the runtime's own table, which stripping leaves, and whose names its tracebacks have. */
static uint32_t *name_go_code(struct namer *namer, const struct binary *binary,
			      const struct go_function *function, uint64_t file_offset,
			      uint64_t address)
{
	AUTO_ARRAY struct go_source *sources = go_sources_at(&binary->go.table, function, address);
	uint32_t *numbers = NULL;
	array_each(source, sources) {
		AUTO_FREE char *name = go_display_name(source->function);
		struct symbol symbol = { SYMBOL_NATIVE,
					 name,
					 .module_path = binary->path,
					 .build_id = binary_build_id(binary),
					 .file_offset = file_offset,
					 .address = address,
					 .inlined = source != sources,
					 .roles = go_roles(&binary->go, source) };
		announce_source(
			namer, symbol,
			&(struct source_frame){ .file = source->file, .line = source->line },
			&numbers);
	}
	return numbers;
}

/* `called` is which of the functions that were folded into this code was called, or NULL. */
static uint32_t *name_native_code(struct namer *namer, struct binary *binary, uint64_t file_offset,
				  uint64_t address, const char *called)
{
	struct go_function go;
	if (go_is_known(&binary->go.build) && go_function_at(&binary->go.table, address, &go))
		return name_go_code(namer, binary, &go, file_offset, address);
	uint64_t start = file_offset;
	const char *raw = address ? binary_function(binary, address, &start) : NULL;
	AUTO_ARRAY struct source_frame *sources =
		source_map_find(binary_source(binary), address, start);
	raw = called ?: raw ?: sources[0].function;
	if (called && sources[0].function && !is_same_name(called, sources[0].function)) {
		arrsetlen(sources, 1); /* its lines are the other's */
		sources[0] = (struct source_frame){ 0 };
	}
	prefer_symbols(binary, sources);
	AUTO_FREE char *function = raw ? display_name(raw) : plt_name(binary, address);
	struct symbol symbol = { .type = SYMBOL_NATIVE,
				 .module_path = binary->path,
				 .build_id = binary_build_id(binary),
				 .file_offset = file_offset,
				 .address = address,
				 .unnamed = !function };
	symbol.function = function =
		function ?: xasprintf("%s+0x%" PRIx64, basename(binary->path), start);
	fold_aliases(binary, address, function, sources);
	if (binary->runtime && binary->runtime->is_machinery &&
	    binary->runtime->is_machinery(binary->path, function))
		symbol.roles = ROLE_MACHINERY;

	uint32_t *numbers = NULL;
	announce_source(namer, symbol, &sources[0], &numbers);
	symbol.inlined = true;
	symbol.unnamed = false;
	for (ptrdiff_t i = 1; i < arrlen(sources); i++) {
		AUTO_FREE char *inlined =
			sources[i].function ? display_name(sources[i].function) : NULL;
		symbol.function = inlined;
		if (inlined)
			announce_source(namer, symbol, &sources[i], &numbers);
	}
	return numbers;
}

static struct named_place *place_at(struct namer *namer, const void *module, uint64_t key)
{
	ptrdiff_t index = hmgeti(namer->places, module);
	if (index < 0) {
		hmput(namer->places, module, NULL);
		index = hmgeti(namer->places, module);
	}
	struct named_place **places = &namer->places[index].value;
	struct named_place *place = hmgetp_null(*places, key);
	if (!place) {
		hmputs(*places, (struct named_place){ .key = key });
		place = hmgetp(*places, key);
	}
	return place;
}

/* The array of a place's numbers, which is empty until it is named. */
static uint32_t **numbers_at(struct namer *namer, const void *module, uint64_t key)
{
	return &place_at(namer, module, key)->numbers;
}

static void append(uint32_t **numbers, const uint32_t *more)
{
	array_each(number, more)
		arrput(*numbers, *number);
}

/* A library's further names for one function are its own business, and start with an underscore. */
static bool has_several_public_names(struct binary *binary, uint64_t address)
{
	AUTO_ARRAY const char **aliases = binary_aliases(binary, address);
	bool differ = false;
	array_each(alias, aliases) {
		if ((*alias)[0] == '_' && (*alias)[1] != 'Z' && (*alias)[1] != 'R')
			return false;
		differ = differ || (alias > aliases && !is_same_name(*alias, aliases[0]));
	}
	return differ;
}

/* Linkers fold identical functions into one. The caller's debug data still says which it meant. */
static const char *called_alias(struct binary *binary, uint64_t address, uint64_t call_offset)
{
	uint64_t call = 0;
	elf_file_address(&binary->file, call_offset, &call);
	const char *callee = source_map_callee(binary_source(binary), call);
	AUTO_FREE char *name = callee ? display_name(callee) : NULL;
	return name ? find_alias(binary, address, name, false) : NULL;
}

static const struct named_place *name_place(struct namer *namer, const struct frame *frame,
					    const struct frame *caller)
{
	struct binary *binary = frame->binary;
	uint64_t key = frame->file_offset | (caller ? CALLED_PLACE | caller->file_offset << 31 : 0);
	struct named_place *place = place_at(namer, binary, key);
	if (place->numbers)
		return place;
	uint64_t address = 0;
	binary_enter(binary);
	elf_file_address(&binary->file, frame->file_offset, &address);
	place->numbers = name_native_code(
		namer, binary, frame->file_offset, address,
		caller ? called_alias(binary, address, caller->file_offset) : NULL);
	place->may_be_folded = !caller && has_several_public_names(binary, address);
	binary_leave(binary);
	return place;
}

/* `caller` may be NULL. */
static const uint32_t *name_native_frame(struct namer *namer, const struct frame *frame,
					 const struct frame *caller)
{
	const struct named_place *place = name_place(namer, frame, NULL);
	if (place->may_be_folded && caller && caller->binary == frame->binary &&
	    (frame->file_offset | caller->file_offset) <= INT32_MAX)
		place = name_place(namer, frame, caller);
	return place->numbers;
}

/* `symbol` has its address and time. `listed` is NULL for code that the file does not name. */
static uint32_t announce_generated(struct namer *namer, struct symbol symbol,
				   const struct jit_file *file, const char *listed)
{
	AUTO(listed_name_deinit) struct listed_name name;
	listed_name_init(&name, listed ?: GENERATED_CODE);
	symbol.type = SYMBOL_JIT;
	symbol.function = name.function;
	symbol.file = name.file;
	symbol.roles = name.roles;
	symbol.module_path = file ? file->path : NULL;
	symbol.unnamed = !listed;
	return announce(namer, &symbol);
}

/* Without a name, the frame keeps its address and the file that may list it later. */
static const uint32_t *name_generated_frame(struct namer *namer, const struct jit_sources *jit,
					    uint64_t address)
{
	struct jit_file *file;
	const struct jit_function *function = jit_sources_find(jit, address, &file);
	struct symbol symbol = { .address = !function && file ? address : 0 };
	uint32_t **numbers = numbers_at(
		namer, file, function ? LISTED_FUNCTION | function->serial : symbol.address);
	if (!*numbers)
		arrput(*numbers,
		       announce_generated(namer, symbol, file, function ? function->name : NULL));
	return *numbers;
}

static void limit_generated_places(struct namer *namer, const void *file)
{
	const struct named_place *places = hmget(namer->places, file);
	if (hmlen(places) > MAX_GENERATED_PLACES)
		namer_forget(namer, file);
}

static const uint32_t *name_call(struct namer *namer, const struct runtime_type *runtime,
				 const struct runtime_call *call)
{
	uint64_t key =
		call->code ^ ((uint64_t)call->line << 16 | call->roles << 1 | call->is_inlined);
	uint32_t **numbers = numbers_at(namer, runtime, key);
	struct symbol symbol = { SYMBOL_INTERPRETED,
				 call->function,
				 call->file,
				 call->line,
				 .inlined = call->is_inlined,
				 .unnamed = !call->code && !call->roles,
				 .roles = call->roles };
	if (!*numbers)
		arrput(*numbers, announce(namer, &symbol));
	return *numbers;
}

static bool repeats_a_call(const struct jit_sources *jit, const struct runtime_calls *calls,
			   uint64_t address)
{
	struct jit_file *file;
	const struct jit_function *function =
		calls->count ? jit_sources_find(jit, address, &file) : NULL;
	return function && is_python_stub(function->name);
}

void name_user_frames(struct namer *namer, const struct frame *frames, bool reach_root,
		      const struct jit_sources *jit, const struct runtime_calls *calls,
		      uint32_t **numbers)
{
	const struct runtime_type *runtime =
		runtime_types[jit->session ? jit->session->plan.kind : calls->runtime];
	for (const struct jit_file *map = jit->perf_map; map; map = map->parents_map) {
		limit_generated_places(namer, map);
		limit_generated_places(namer, map->parents_dump);
	}
	limit_generated_places(namer, jit->jitdump);
	limit_generated_places(namer, runtime);
	size_t call = calls->count, frames_below[call + 1];
	place_calls(frames, reach_root, calls, frames_below);
	for (size_t left = arrlenu(frames);; left--) {
		while (call && frames_below[call - 1] >= left)
			append(numbers, name_call(namer, runtime, &calls->calls[--call]));
		if (!left)
			return;
		const struct frame *frame = &frames[left - 1];
		for (size_t i = frame->call_count; jit->session && i--;)
			append(numbers, name_call(namer, runtime,
						  &jit->session->calls[frame->first_call + i]));
		if (frame->call_count)
			continue;
		if (frame->binary)
			append(numbers,
			       name_native_frame(namer, frame,
						 left < arrlenu(frames) ? frame + 1 : NULL));
		else if (!repeats_a_call(jit, calls, frame->file_offset))
			append(numbers, name_generated_frame(namer, jit, frame->file_offset));
	}
}

void name_recorded_place(struct namer *namer, struct binary *binary, uint64_t file_offset,
			 uint64_t address, uint32_t **numbers)
{
	uint32_t **known = numbers_at(namer, binary, file_offset);
	if (!*known)
		*known = name_native_code(namer, binary, file_offset, address, NULL);
	append(numbers, *known);
}

void name_recorded_generated_code(struct namer *namer, struct jit_file *file, uint64_t address,
				  uint32_t **numbers)
{
	uint32_t **known = numbers_at(namer, file, address);
	AUTO_ARRAY struct jit_period *periods = *known ? NULL : jit_file_periods(file, address);
	array_each(period, periods) {
		struct symbol symbol = { .since_ns = period->since_ns };
		arrput(*known, announce_generated(namer, symbol, file, period->name));
	}
	append(numbers, *known);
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

static const struct range *kernel_function_at(struct namer *namer, uint64_t address)
{
	struct kernel_place *place =
		&namer->recent_kernel_places[(address ^ address >> 12) %
					     COUNT_OF(namer->recent_kernel_places)];
	if (place->address != address)
		*place = (struct kernel_place){ address,
						ranges_find(namer->kernel.functions, address) };
	return place->function;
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
		functions[i] = kernel_function_at(namer, addresses[i] - (i > 0));
		enum tracing_role role = role_of(namer, functions[i]);
		if (role == TRACING_HOOK || (role == TRACING_GLUE && i == leaf))
			leaf = i + 1;
	}
	while (depth-- > leaf)
		arrput(*numbers, number_of(namer, functions[depth]));
}
