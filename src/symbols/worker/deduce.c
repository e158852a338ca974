#include "symbols/worker/deduce.h"

#include <string.h>

#include "base/containers.h"
#include "symbols/worker/arch.h"
#include "symbols/worker/binary.h"
#include "symbols/worker/function_bounds.h"
#include "symbols/worker/go_table.h"

enum {
	WORD = sizeof(uint64_t),
	BUILTIN_ALIGNMENT = 64,
	LONGEST_BUILTIN = 64 << 10,
};

static void save_at(struct rule *rule, int number, int32_t offset)
{
	rule->saved[rule->saved_count++] =
		(struct saved_register){ .number = number, .offset = offset };
}

static void keep_in(struct rule *rule, int number, int holder)
{
	rule->saved[rule->saved_count++] = (struct saved_register){ .number = number,
								    .is_in_register = true,
								    .offset = holder };
}

void deduce_from_trace(const struct traced_frame *frame, struct rule *rule)
{
	struct value cfa = frame->registers[REGISTER_SP], pc = frame->registers[REGISTER_PC];
	/* Interpreters slip arguments under the return address. Those are not the caller's yet. */
	if (cfa.base == REGISTER_SP)
		cfa.offset = MAX(cfa.offset, pc.kind == VALUE_LOADED ? pc.offset + WORD : 0);
	rule->kind = RULE_STEP;
	rule->cfa_register = cfa.base;
	rule->cfa_offset = cfa.offset;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		struct value value = frame->registers[number];
		if (number != REGISTER_PC && !(arch_callee_saved & REGISTER_BIT(number)))
			continue;
		if (value_equals(value, value_sum(number, 0)))
			rule->kept_registers |= REGISTER_BIT(number);
		else if (value.kind == VALUE_LOADED && value.base == cfa.base)
			save_at(rule, number, value.offset - cfa.offset);
		else if (value.kind == VALUE_SUM && !value.offset)
			keep_in(rule, number, value.base);
	}
}

static void describe_signal_frame(struct rule *rule)
{
	rule->kind = RULE_STEP;
	rule->is_signal_frame = true;
	rule->cfa_register = REGISTER_SP;
	for (int number = 0; number < REGISTER_COUNT; number++)
		save_at(rule, number, arch_signal_context[number]);
}

bool deduce_from_go_table(const struct elf_file *file, uint64_t address, struct rule *rule)
{
	struct go_function function;
	if (!go_function_at(file, address, &function))
		return false;
	/* mcall leaves its goroutine for good, and starts the scheduler on an empty stack. */
	if (function.is_outermost ||
	    (rule->ends_call && strcmp(function.name, "runtime.mcall") == 0)) {
		rule->kind = RULE_ROOT;
		rule->is_planted = strcmp(function.name, "runtime.goexit") == 0;
	} else if (!function.switches_stacks) {
		rule->kind = RULE_STEP;
		rule->cfa_register = REGISTER_SP;
		rule->cfa_offset = function.pushed_bytes + (HAS_LINK_REGISTER ? 0 : WORD);
		if (rule->cfa_offset)
			save_at(rule, REGISTER_PC, HAS_LINK_REGISTER ? -rule->cfa_offset : -WORD);
		else
			keep_in(rule, REGISTER_PC, REGISTER_LINK);
	}
	return true;
}

/* lld writes no CFI for the PLT, and nor does any linker in a static program. */
static bool starts_plt_entry(const struct elf_file *file, uint64_t address, struct code code)
{
	static const char *const tables[] = { ".plt", ".iplt" };
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		GElf_Shdr table;
		if (elf_file_section(file, tables[i], &table) &&
		    address - table.sh_addr < table.sh_size)
			return arch_starts_plt_entry(code, address - table.sh_addr);
	}
	return false;
}

/* V8's baseline code calls this to have its own frame built, above its own return address. */
static bool builds_callers_frame(const char *name)
{
	return name && strcmp(name, "Builtins_BaselineOutOfLinePrologue") == 0;
}

/* A start that no symbol vouches for is believed only where a call's alignment bears it out. */
static bool trace_from_likely_entry(struct binary *binary, uint64_t address, struct code place,
				    struct traced_frame *frame)
{
	struct rule_cache *cache = &binary->rules;
	if (!cache->has_likely_entries)
		cache->likely_entries = referenced_functions(&binary->file);
	cache->has_likely_entries = true;
	const struct range *entry = ranges_floor(cache->likely_entries, address);
	return entry && trace_from_entry(place, address + 1 - entry->start, 0, frame) &&
	       traced_frame_can_call(frame);
}

/* V8 exports this accessor even where its built-in functions have lost their symbols. */
static bool contains_v8(struct binary *binary)
{
	static const char accessor[] = "Isolate18embedded_blob_code";
	struct rule_cache *cache = &binary->rules;
	GElf_Shdr names;
	if (!cache->was_checked_for_v8 && elf_file_section(&binary->file, ".dynstr", &names)) {
		struct code text = elf_file_code(&binary->file, names.sh_offset);
		cache->contains_v8 = text.at && memmem(text.at, MIN(text.after, names.sh_size),
						       accessor, strlen(accessor));
	}
	cache->was_checked_for_v8 = true;
	return cache->contains_v8;
}

/*
 * Each of V8's built-in functions is aligned, with a trap instruction before it. Returns the
 * distance back to the nearest such place that is at least `back` away, or -1.
 */
static int64_t builtin_entry(struct code place, uint64_t back)
{
	for (; back < MIN(place.before, LONGEST_BUILTIN); back += BUILTIN_ALIGNMENT)
		if (arch_is_trap(place.at[-1 - (int64_t)back]))
			return back;
	return -1;
}

/* `back` is the distance from the aligned address before `place`. */
static bool trace_unnamed_builtin(struct code place, bool follows_call, uint64_t back,
				  struct traced_frame *frame)
{
	int64_t entry = builtin_entry(place, back);
	if (entry >= 0 && arch_builds_callers_frame((struct code){
				  place.at - entry, place.before - entry, place.after + entry }))
		return trace_from_entry(place, entry, WORD, frame);
	if (trace_to_return(place, follows_call, frame))
		return true;
	/* A trap in the midst of a function can look like the end of one. */
	for (int tries = 3; entry >= 0 && tries--;
	     entry = builtin_entry(place, entry + BUILTIN_ALIGNMENT))
		if (trace_from_entry(place, entry, 0, frame))
			return true;
	return false;
}

static bool trace(struct binary *binary, uint64_t address, const struct rule *rule,
		  struct traced_frame *frame)
{
	bool is_past = rule->place & PLACE_IS_PAST;
	struct code place = elf_file_code(&binary->file, place_offset(rule->place) + is_past);
	bool follows_call = is_past && rule->ends_call && !arch_follows_system_call(place);
	uint64_t start;
	if (!is_past && starts_plt_entry(&binary->file, address, place))
		return trace_from_entry(place, 0, 0, frame);
	const char *name = binary_function(binary, address, &start);
	if (!name && contains_v8(binary))
		return trace_unnamed_builtin(place, follows_call,
					     address % BUILTIN_ALIGNMENT + is_past, frame);
	if (builds_callers_frame(name))
		return trace_from_entry(place, address + is_past - start, WORD, frame);
	if (trace_to_return(place, follows_call, frame))
		return true;
	if (binary_entry_point(binary, address, &start) &&
	    trace_from_entry(place, address + is_past - start, 0, frame))
		return true;
	return follows_call && trace_from_likely_entry(binary, address, place, frame);
}

void deduce_from_instructions(struct binary *binary, uint64_t address, struct rule *rule)
{
	bool is_past = rule->place & PLACE_IS_PAST;
	struct code place = elf_file_code(&binary->file, place_offset(rule->place) + is_past);
	struct traced_frame frame;
	if (arch_is_signal_return(place))
		describe_signal_frame(rule);
	else if (arch_is_thread_root(place))
		rule->kind = RULE_ROOT;
	else if (!arch_is_in_clone(place) && trace(binary, address, rule, &frame))
		deduce_from_trace(&frame, rule);
}
