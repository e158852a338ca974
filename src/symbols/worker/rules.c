#include "symbols/worker/rules.h"

#include <dwarf.h>
#include <string.h>

#include "base/containers.h"
#include "symbols/worker/arch.h"
#include "symbols/worker/binary.h"
#include "symbols/worker/deduce.h"
#include "symbols/worker/frame_size.h"

void rule_cache_deinit(struct rule_cache *cache)
{
	map_each(entry, cache->by_place) {
		for (int i = 0; i < entry->value->saved_count; i++)
			arrfree(entry->value->saved[i].location);
		arrfree(entry->value->cfa_expression);
		free(entry->value);
	}
	hmfree(cache->by_place);
	arrfree(cache->likely_entries);
	free(cache->recent);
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
	if (!arch_is_signal_return(next) && deduce_from_go_table(&binary->file, address, rule))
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
