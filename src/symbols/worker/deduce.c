#include "symbols/worker/deduce.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "symbols/worker/arch.h"
#include "symbols/worker/frame_size.h"
#include "symbols/worker/function_bounds.h"
#include "symbols/worker/plt.h"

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

static bool is_go_function(const struct go_function *function, const char *pattern)
{
	return fnmatch(pattern, function->name, FNM_EXTMATCH) == 0;
}

/* False if this is not Go code. Go's CFI knows neither its roots nor its changes of stack. */
static bool deduce_from_go_table(const struct go_table *table, uint64_t address, struct rule *rule)
{
	struct go_function function;
	int32_t pushed_bytes;
	if (rule->place & PLACE_IS_PAST && go_function_at(table, address + 1, &function) &&
	    is_go_function(&function, "runtime.systemstack_switch")) {
		rule->go_part = GO_STAND_IN;
		rule->is_planted = true;
		address++;
	}
	if (!go_function_at(table, address, &function) ||
	    !go_pushed_bytes(table, &function, address, &pushed_bytes))
		return false;
	/* mcall leaves its goroutine for good, and starts the scheduler on an empty stack. */
	if (function.is_outermost ||
	    (rule->ends_call && is_go_function(&function, "runtime.mcall"))) {
		rule->kind = RULE_ROOT;
		rule->is_planted = is_go_function(&function, "runtime.goexit");
		return true;
	}
	if (is_go_function(&function, "runtime.@(schedule|goschedImpl|preemptPark)"))
		rule->go_part = GO_SCHEDULER;
	if (is_go_function(&function,
			   "runtime.@(systemstack|asmcgocall|morestack|nanotime1|walltime)") ||
	    is_go_function(&function, "@(time.now|runtime.vgetrandom1)"))
		rule->go_part = GO_CROSSING;
	/* A signal's handler has the goroutine call this from wherever it was. */
	rule->is_signal_frame =
		!HAS_LINK_REGISTER && is_go_function(&function, "runtime.asyncPreempt");
	/* A call back from C gives itself a frame on the goroutine's stack. */
	bool stays = !function.switches_stacks || address == function.start ||
		     (rule->ends_call && is_go_function(&function, "runtime.cgocallback"));
	rule->kind = stays ? RULE_STEP : HAS_LINK_REGISTER ? RULE_NONE : RULE_GO_SWITCH;
	rule->cfa_register = REGISTER_SP;
	rule->cfa_offset = pushed_bytes + (HAS_LINK_REGISTER ? 0 : WORD);
	if (rule->cfa_offset)
		save_at(rule, REGISTER_PC, HAS_LINK_REGISTER ? -rule->cfa_offset : -WORD);
	else
		keep_in(rule, REGISTER_PC, REGISTER_LINK);
	return true;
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
	/* lld and mold write no CFI for the PLT, and nor does any linker in a static program. */
	if (!is_past && starts_plt_entry(&binary->file, address))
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

static void deduce_from_instructions(struct binary *binary, uint64_t address, struct rule *rule)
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

static Dwarf_Op *copy_expression(const Dwarf_Op *ops, size_t count)
{
	Dwarf_Op *copy = NULL;
	memcpy(arraddnptr(copy, count), ops, count * sizeof *ops);
	return copy;
}

static bool fits_offset(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

static bool translate_cfa(Dwarf_Frame *frame, struct rule *rule)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < REGISTER_COUNT &&
	    fits_offset(ops->number2)) {
		rule->cfa_register = ops->number;
		rule->cfa_offset = (int32_t)ops->number2;
	} else {
		rule->cfa_expression = copy_expression(ops, count);
	}
	return true;
}

/* Of the table's columns, the return address has one that need not be pc's own number. */
static void translate_register(Dwarf_Frame *frame, int column, int number, struct rule *rule)
{
	Dwarf_Op space[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, column, space, &ops, &count) != 0)
		return;
	if (!count) {
		/*
		 * Scratch registers too: if a caller's CFI rests on one, as in OpenSSL's assembly,
		 * then its callee leaves it alone.
		 */
		rule->kept_registers |= REGISTER_BIT(number) & ~REGISTER_BIT(REGISTER_PC);
		if (number == REGISTER_PC && ops) /* "undefined", as opposed to "same value" */
			rule->kind = RULE_ROOT;
		else if (column != number)
			rule->saved[rule->saved_count++] = (struct saved_register){
				.number = number, .is_in_register = true, .offset = column
			};
		return;
	}
	bool from_cfa = ops[0].atom == DW_OP_call_frame_cfa;
	if (number == REGISTER_SP && from_cfa && count == 2 && ops[1].atom == DW_OP_stack_value)
		return;
	struct saved_register saved = { .number = number };
	if (from_cfa && count == 2 && ops[1].atom == DW_OP_plus_uconst &&
	    fits_offset(ops[1].number))
		saved.offset = (int32_t)ops[1].number;
	else
		saved.location = copy_expression(ops, count);
	rule->saved[rule->saved_count++] = saved;
}

static void translate(Dwarf_Frame *frame, struct rule *rule)
{
	int return_column = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	if (return_column != REGISTER_LINK || !translate_cfa(frame, rule))
		return;
	rule->kind = RULE_STEP;
	rule->is_from_cfi = true;
	/* The call overwrote what the caller had in the link register. */
	for (int number = 0; number < REGISTER_PC; number++)
		if (number != REGISTER_LINK)
			translate_register(frame, number, number, rule);
	translate_register(frame, return_column, REGISTER_PC, rule);
}

/*
 * In an epilogue, CFI still places a register that has been popped in its slot below sp, which perf
 * does not copy. If the rest of the function leaves the register alone, it has the caller's value.
 */
static void keep_popped_registers(struct code place, struct rule *rule)
{
	struct traced_frame frame;
	bool is_traced = false;
	if (rule->cfa_expression || rule->cfa_register != REGISTER_SP)
		return;
	for (int i = rule->saved_count - 1; i >= 0; i--) {
		struct saved_register *saved = &rule->saved[i];
		if (saved->location || saved->is_in_register ||
		    (int64_t)rule->cfa_offset + saved->offset >= 0)
			continue;
		if (!is_traced && !trace_to_return(place, false, &frame))
			return;
		is_traced = true;
		if (value_equals(frame.registers[saved->number], value_sum(saved->number, 0))) {
			rule->kept_registers |= REGISTER_BIT(saved->number);
			*saved = rule->saved[--rule->saved_count];
		}
	}
}

static void work_out(struct binary *binary, struct rule *rule)
{
	uint64_t address, offset = place_offset(rule->place);
	if (!elf_file_address(&binary->file, offset, &address)) {
		rule->why_none = STACK_NO_BINARY;
		return;
	}
	if (binary_is_foreign(binary)) {
		rule->why_none = STACK_FOREIGN_ABI;
		return;
	}
	struct code next = elf_file_code(&binary->file, offset + 1);
	rule->ends_call = arch_follows_call(next);
	rule->is_coroutine_root = !rule->ends_call && arch_is_coroutine_root(next);
	rule->why_none = STACK_NO_UNWIND_INFO;
	if (!arch_is_signal_return(next) && deduce_from_go_table(&binary->go.table, address, rule))
		return;
	struct code place =
		rule->place & PLACE_IS_PAST ? next : elf_file_code(&binary->file, offset);
	AUTO_FREE Dwarf_Frame *frame =
		arch_cfi_misleads(place) ? NULL : binary_cfi(binary, address);
	if (!frame) {
		deduce_from_instructions(binary, address, rule);
		return;
	}
	translate(frame, rule);
	if (!(rule->place & PLACE_IS_PAST))
		keep_popped_registers(place, rule);
}

static struct rule *create_rule(struct binary *binary, uint64_t place)
{
	struct rule *rule = xcalloc(1, sizeof *rule + REGISTER_COUNT * sizeof *rule->saved);
	rule->place = place;
	rule->kind = RULE_NONE;
	binary_enter(binary);
	work_out(binary, rule);
	binary_leave(binary);
	return xrealloc(rule, sizeof *rule + rule->saved_count * sizeof *rule->saved);
}

const struct rule *find_rule(struct binary *binary, uint64_t place)
{
	struct rule_cache *cache = &binary->rules;
	struct rule *rule = hmget(cache->by_place, place);
	if (!rule) {
		rule = create_rule(binary, place);
		hmput(cache->by_place, place, rule);
	}
	if (!cache->recent)
		cache->recent = xcalloc(RECENT_RULES, sizeof *cache->recent);
	return cache->recent[recent_rule_slot(place)] = rule;
}

static bool measure(struct binary *binary, uint64_t place, int32_t *distance)
{
	bool is_past = place & PLACE_IS_PAST;
	uint64_t address;
	struct range function;
	if (!elf_file_address(&binary->file, place_offset(place), &address) ||
	    !binary_function_range(binary, address, &function))
		return false;
	uint64_t pc = address + is_past;
	struct function_extent extent = { (int64_t)(function.start - pc),
					  (int64_t)(function.end - pc) };
	return measure_frame(elf_file_code(&binary->file, place_offset(place) + is_past), is_past,
			     extent, distance);
}

bool find_fp_distance(struct binary *binary, uint64_t place, int32_t *distance)
{
	struct rule *rule = hmget(binary->rules.by_place, place);
	/* Other code may break the ABI: in V8's built-ins, a callee pops its arguments. */
	if (!rule->is_from_cfi)
		return false;
	if (!rule->is_measured) {
		binary_enter(binary);
		if (!measure(binary, place, &rule->fp_distance))
			rule->fp_distance = -1;
		binary_leave(binary);
		rule->is_measured = true;
	}
	*distance = rule->fp_distance;
	return *distance >= 0;
}
