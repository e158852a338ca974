#include "symbols/worker/unwind.h"

#include "base/containers.h"
#include "base/search.h"
#include "runtimes/go/go.h"
#include "runtimes/runtimes.h"
#include "runtimes/session.h"
#include "symbols/worker/arch.h"
#include "symbols/worker/deduce.h"
#include "symbols/worker/expression.h"

#define PAGE_BYTES 4096
#define MAIN_STACK_BYTES (8 << 20)

static const struct rule generated_code = { .kind = RULE_FRAME_POINTER,
					    .why_none = STACK_GENERATED_CODE };
static const struct rule foreign_code = { .kind = RULE_NONE, .why_none = STACK_FOREIGN_ABI };

struct walk {
	struct frame_state state;
	const struct region *regions;
	const struct jit_sources *jit;
	const struct region *region; /* of the current frame */
	const struct rule *rule;
	struct frame frame;
	bool is_caller; /* pc is a return address, not the next instruction to run */
	size_t depth;
	size_t sure_depth; /* the frames up to the first whose frame pointer was inferred, or 0 */
	struct stack_copy *goroutine; /* room for the one that the thread has left */
	bool is_in_scheduler;
};

static const struct region *find_region(const struct region *regions, uint64_t address)
{
	size_t count = arrlenu(regions), at = search_first(i, count, address < regions[i].end);
	return at < count && address >= regions[at].start ? &regions[at] : NULL;
}

/* Makes the code at pc, or the call that ends there, the current frame. */
static inline bool locate(struct walk *walk, uint64_t pc, bool is_past)
{
	uint64_t address = pc - is_past;
	const struct region *region = walk->region;
	if (!region || address < region->start || address >= region->end)
		region = walk->region = find_region(walk->regions, address);
	if (!region)
		return false;
	struct binary *binary = region->binary;
	uint64_t offset = address - region->start + region->file_offset;
	walk->frame = (struct frame){ binary, offset, walk->state.registers[REGISTER_SP], 0, 0 };
	if (!binary) {
		walk->rule = &generated_code;
	} else if (binary->is_vdso && arch_is_foreign_vdso(address)) {
		walk->rule = &foreign_code;
		return false;
	} else {
		uint64_t place = offset | (is_past ? PLACE_IS_PAST : 0);
		walk->rule = recent_rule(&binary->rules, place) ?: find_rule(binary, place);
	}
	return true;
}

static inline bool find_cfa(struct frame_state *state, const struct rule *rule, uint64_t *cfa)
{
	if (rule->cfa_expression)
		return evaluate_expression(state, rule->cfa_expression, 0, cfa);
	if (!read_register(state, rule->cfa_register, cfa))
		return false;
	*cfa += rule->cfa_offset;
	return true;
}

static inline bool restore(struct frame_state *state, const struct saved_register *saved,
			   uint64_t cfa, uint64_t *value)
{
	if (saved->location)
		return evaluate_location(state, saved->location, cfa, value);
	if (saved->is_in_register)
		return read_register(state, saved->offset, value);
	return read_stack(state, cfa + saved->offset, value);
}

static inline bool step_by_rule(struct frame_state *state, const struct rule *rule)
{
	uint64_t cfa, values[REGISTER_COUNT];
	if (!find_cfa(state, rule, &cfa))
		return false;
	register_set known =
		(state->known_registers & rule->kept_registers) | REGISTER_BIT(REGISTER_SP);
	state->failure = STACK_NO_UNWIND_INFO;
	/* All are read before any is written, as one's location may depend on another. */
	for (int i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];
		values[i] = 0;
		if (restore(state, saved, cfa, &values[i]))
			known |= REGISTER_BIT(saved->number);
		else
			known &= ~REGISTER_BIT(saved->number);
	}
	state->registers[REGISTER_SP] = cfa;
	for (int i = 0; i < rule->saved_count; i++)
		state->registers[rule->saved[i].number] = values[i];
	state->registers[REGISTER_PC] = arch_plain_address(state->registers[REGISTER_PC]);
	state->known_registers = known;
	return (known & SP_AND_PC) == SP_AND_PC;
}

static bool step_by_frame_pointer(struct frame_state *state, enum stack_end why_not)
{
	uint64_t fp, *registers = state->registers;
	if (!read_register(state, REGISTER_FP, &fp))
		return false;
	if (fp < registers[REGISTER_SP] || fp % sizeof fp)
		return fail_with(state, why_not);
	if (!read_stack(state, fp + arch_frame_record.saved_fp, &registers[REGISTER_FP]) ||
	    !read_stack(state, fp + arch_frame_record.return_address, &registers[REGISTER_PC]))
		return fail_with(state,
				 state->failure == STACK_OVER_LIMIT ? STACK_OVER_LIMIT : why_not);
	registers[REGISTER_SP] = fp + arch_frame_record.caller_sp;
	state->known_registers = SP_AND_PC | REGISTER_BIT(REGISTER_FP);
	return true;
}

static bool holds_code_address(struct walk *walk, uint64_t address)
{
	uint64_t word;
	if (!read_stack(&walk->state, address, &word))
		return false;
	return find_region(walk->regions, word);
}

static bool find_copied_code(const struct frame_state *state, struct code *code)
{
	const struct stack_segment *copy = &state->stack->segments[1];
	uint64_t pc = state->registers[REGISTER_PC], before = pc - copy->address;
	if (!segment_holds(copy, pc))
		return false;
	*code = (struct code){ copy->bytes + before, before, copy->size - before };
	return true;
}

static bool step_by_trace(struct frame_state *state, const struct traced_frame *frame)
{
	AUTO_FREE struct rule *rule =
		xcalloc(1, sizeof *rule + REGISTER_COUNT * sizeof *rule->saved);
	deduce_from_trace(frame, rule);
	return step_by_rule(state, rule);
}

static bool runs_hotspot(const struct region *regions)
{
	array_each(region, regions)
		if (region->binary && strstr(region->binary->path, "/libjvm.so"))
			return true;
	return false;
}

/* The word that many below the frame pointer, or 0. */
static uint64_t frame_word(struct frame_state *state, int words_below)
{
	uint64_t word = 0;
	read_stack(state, state->registers[REGISTER_FP] - words_below * sizeof word, &word);
	return word;
}

static bool points_at_outer_frame(struct frame_state *state, uint64_t pointer)
{
	uint64_t word;
	return pointer > state->registers[REGISTER_FP] && read_stack(state, pointer, &word);
}

/* An interpreted method of HotSpot's in a call, or the frame through which C++ calls Java. */
static bool could_be_uncompiled_frame(struct frame_state *state)
{
	enum {
		SENDER_SP = 1,
		SP_AT_CALL = 2,
		CALL_WRAPPER = 6
	};
	return (points_at_outer_frame(state, frame_word(state, SENDER_SP)) &&
		frame_word(state, SP_AT_CALL)) ||
	       points_at_outer_frame(state, frame_word(state, CALL_WRAPPER));
}

/*
 * By default, HotSpot's compiled methods save the frame pointer and do not set it, so it leads past
 * them to a frame of another kind. What they saved gives them away.
 */
static bool frame_pointer_skips_frames(struct walk *walk)
{
	const uint64_t *registers = walk->state.registers;
	uint64_t fp = registers[REGISTER_FP], word;
	/* A method that calls has more in its frame than the record. */
	for (uint64_t at = registers[REGISTER_SP] + sizeof word;
	     at < fp && read_stack(&walk->state, at, &word); at += sizeof word)
		if (word == fp && holds_code_address(walk, at + arch_frame_record.return_address))
			return could_be_uncompiled_frame(&walk->state) &&
			       runs_hotspot(walk->regions);
	return false;
}

static bool looks_frameless(struct walk *walk)
{
	uint64_t sp = walk->state.registers[REGISTER_SP], top;
	return holds_code_address(walk, sp) ||
	       (read_stack(&walk->state, sp, &top) && top == walk->state.registers[REGISTER_FP]);
}

static bool is_in_python_trampoline(const struct walk *walk)
{
	struct jit_file *file;
	const struct jit_function *function =
		jit_sources_find(walk->jit, walk->frame.file_offset, &file);
	return function && is_python_stub(function->name);
}

/* In its call, the stub's frame is one word: padding, or in later versions a frame record. */
static bool step_out_of_python_trampoline(struct frame_state *state)
{
	uint64_t *registers = state->registers, sp = registers[REGISTER_SP];
	if (registers[REGISTER_FP] == sp && !read_stack(state, sp, &registers[REGISTER_FP]))
		return false;
	registers[REGISTER_SP] = sp + arch_frame_record.caller_sp;
	state->known_registers &= arch_callee_saved | SP_AND_PC;
	return read_stack(state, sp + arch_frame_record.return_address, &registers[REGISTER_PC]);
}

/* Code that was interrupted may not have set up its frame yet, or may have taken it down. */
static bool step_out_of_generated_code(struct walk *walk, bool is_framed)
{
	struct frame_state *state = &walk->state;
	/* There a frame record can be anywhere in its frame, so it does not give the caller's sp.
	 */
	if (HAS_LINK_REGISTER)
		return fail_with(state, STACK_GENERATED_CODE);
	bool is_trampoline = is_in_python_trampoline(walk);
	if (is_trampoline && walk->is_caller)
		return step_out_of_python_trampoline(state);
	if (!walk->is_caller) {
		struct code code;
		struct traced_frame frame;
		if (!find_copied_code(state, &code))
			return fail_with(state, STACK_GENERATED_CODE);
		if (is_trampoline)
			return trace_to_return(code, false, &frame)
				       ? step_by_trace(state, &frame)
				       : fail_with(state, STACK_GENERATED_CODE);
		enum generated_frame found = trace_generated(code, &frame);
		if (found == GENERATED_TRACED)
			return step_by_trace(state, &frame);
		if (found == GENERATED_UNCLEAR && !is_framed && looks_frameless(walk))
			return fail_with(state, STACK_GENERATED_CODE);
	}
	if (frame_pointer_skips_frames(walk))
		return fail_with(state, STACK_GENERATED_CODE);
	return step_by_frame_pointer(state, STACK_GENERATED_CODE);
}

static bool step_out_of_clone(struct walk *walk)
{
	struct frame_state *state = &walk->state;
	struct binary *binary = walk->frame.binary;
	binary_enter(binary);
	uint64_t pc_offset = walk->frame.file_offset + state->stack->in_system_call;
	enum clone_side side =
		arch_clone_side(elf_file_code(&binary->file, pc_offset), state->stack);
	binary_leave(binary);
	if (side != CLONE_CALLER)
		return fail_with(state,
				 side == CLONE_NEW_THREAD ? STACK_WHOLE : STACK_NO_UNWIND_INFO);
	uint64_t sp = state->registers[REGISTER_SP], *pc = &state->registers[REGISTER_PC];
	bool has_pc = HAS_LINK_REGISTER ? read_register(state, REGISTER_LINK, pc)
					: read_stack(state, sp, pc);
	state->registers[REGISTER_SP] += HAS_LINK_REGISTER ? 0 : sizeof sp;
	state->known_registers &= arch_callee_saved | SP_AND_PC;
	return has_pc;
}

/* Go's assembly moves sp to align it, or else to go over to the system stack. */
static bool step_out_of_go_switch(struct walk *walk)
{
	enum {
		MOST_MOVED_BYTES = 96
	};
	struct frame_state *state = &walk->state;
	uint64_t sp = state->registers[REGISTER_SP], fp;
	int64_t record = walk->rule->cfa_offset - arch_frame_record.caller_sp;
	/* In the innermost frame, the frame pointer may not be its own yet. */
	if (record >= 0 && read_register(state, REGISTER_FP, &fp) &&
	    fp - sp - record <= (walk->is_caller ? MOST_MOVED_BYTES : 0))
		return step_by_frame_pointer(state, STACK_NO_UNWIND_INFO);
	if (walk->rule->go_part != GO_CROSSING)
		return fail_with(state, STACK_NO_UNWIND_INFO);
	if (walk->is_in_scheduler)
		return fail_with(state, STACK_WHOLE);
	if (!go_left_stack(state->stack, sp, walk->goroutine))
		return fail_with(state, STACK_NO_UNWIND_INFO);
	state->stack = walk->goroutine;
	state->known_registers = state->stack->known_registers;
	memcpy(state->registers, state->stack->registers, sizeof state->registers);
	return true;
}

static void infer_frame_pointer(struct walk *walk)
{
	struct frame_state *state = &walk->state;
	const struct rule *rule = walk->rule;
	int32_t distance;
	if (rule->cfa_expression || rule->cfa_register != REGISTER_FP ||
	    !find_fp_distance(walk->frame.binary, rule->place, &distance))
		return;
	state->registers[REGISTER_FP] = state->registers[REGISTER_SP] + distance;
	state->known_registers |= REGISTER_BIT(REGISTER_FP);
	walk->sure_depth = walk->sure_depth ?: walk->depth;
}

/* The runtime that has a say in the current frame, or NULL. */
static inline const struct runtime_type *runtime_of_frame(const struct walk *walk)
{
	const struct runtime_session *session = walk->jit->session;
	const struct runtime_type *type = session ? runtime_types[session->plan.kind] : NULL;
	return type && (!walk->frame.binary || walk->frame.binary->runtime == type) ? type : NULL;
}

static struct reached_frame reached(struct walk *walk)
{
	return (struct reached_frame){ &walk->state, walk->is_caller, !walk->frame.binary };
}

static inline void expand(struct walk *walk)
{
	const struct runtime_type *runtime = runtime_of_frame(walk);
	if (!runtime)
		return;
	struct runtime_session *session = walk->jit->session;
	struct reached_frame frame = reached(walk);
	walk->frame.first_call = arrlenu(session->calls);
	runtime->expand(session, &frame);
	walk->frame.call_count = arrlenu(session->calls) - walk->frame.first_call;
}

/* Moves the registers to the caller's frame. At the root it fails with STACK_WHOLE. */
static inline bool step(struct walk *walk, bool is_leaf)
{
	struct frame_state *state = &walk->state;
	const struct rule *rule = walk->rule;
	const struct runtime_type *runtime = runtime_of_frame(walk);
	enum runtime_step outcome = STEP_DECLINED;
	if (runtime && runtime->step) {
		struct reached_frame frame = reached(walk);
		outcome = runtime->step(walk->jit->session, &frame);
		if (outcome == STEP_TAKEN || outcome == STEP_FAILED)
			return outcome == STEP_TAKEN;
	}
	/* With a link register, a function starts with its caller's sp. */
	if (rule->kind == RULE_ROOT || (state->registers[REGISTER_SP] == state->stack->initial_sp &&
					(!HAS_LINK_REGISTER || walk->is_caller)))
		return fail_with(state, STACK_WHOLE);
	if (rule->kind == RULE_STEP) {
		if (!(state->known_registers & REGISTER_BIT(REGISTER_FP)))
			infer_frame_pointer(walk);
		return step_by_rule(state, rule);
	}
	if (rule->kind == RULE_FRAME_POINTER)
		return step_out_of_generated_code(walk, outcome == STEP_FRAMED);
	if (rule->kind == RULE_GO_SWITCH)
		return step_out_of_go_switch(walk);
	if (is_leaf && rule->why_none == STACK_NO_UNWIND_INFO)
		return step_out_of_clone(walk);
	return fail_with(state, rule->why_none);
}

static inline bool is_plausible_caller(const struct rule *rule, const struct rule *callee)
{
	if (rule->ends_call || rule->is_signal_frame || rule->is_coroutine_root ||
	    rule->is_planted || rule == &generated_code)
		return true;
	/* There is no code to look at, so it rests on the callee's CFI. */
	return rule->why_none == STACK_NO_BINARY && callee->kind == RULE_STEP;
}

static bool is_planted_by_runtime(const struct walk *walk, uint64_t pc)
{
	const struct runtime_type *runtime = runtime_of_frame(walk);
	return runtime && runtime->is_planted && runtime->is_planted(walk->jit->session, pc);
}

/*
 * For a return address of 0, with which some coroutines end their stack. A page that could not be
 * copied reads the same, but has nothing else on it. The main stack has a root of its own.
 */
static bool is_bottom_of_coroutine(struct frame_state *state, const struct rule *callee)
{
	const struct stack_copy *stack = state->stack;
	uint64_t word = 0, slot = state->registers[REGISTER_SP] - sizeof word;
	if (HAS_LINK_REGISTER || !callee->is_from_cfi || callee->is_signal_frame ||
	    stack->initial_sp - slot < MAIN_STACK_BYTES)
		return false;
	for (uint64_t at = slot;
	     !word && at / PAGE_BYTES == slot / PAGE_BYTES && read_stack(state, at, &word);)
		at -= sizeof word;
	return word;
}

static inline bool move_to_caller(struct walk *walk, bool is_leaf)
{
	struct frame_state *state = &walk->state;
	const struct rule *callee = walk->rule;
	const struct stack_copy *callee_stack = state->stack;
	uint64_t callee_sp = state->registers[REGISTER_SP];
	walk->is_in_scheduler |= callee->go_part == GO_SCHEDULER;
	if (!step(walk, is_leaf))
		return false;

	enum stack_end doubt = callee->kind == RULE_STEP ? STACK_BAD_FRAME : callee->why_none;
	uint64_t pc = state->registers[REGISTER_PC], sp = state->registers[REGISTER_SP];
	/* Only a signal or Go changes stacks. vfork holds its return address in a register. */
	if (!callee->is_signal_frame && state->stack == callee_stack &&
	    (sp < callee_sp || (sp == callee_sp && walk->is_caller)))
		return fail_with(state, doubt);
	if (!pc && is_bottom_of_coroutine(state, callee))
		return fail_with(state, STACK_WHOLE);
	if (!pc)
		return fail_with(state, callee->kind == RULE_STEP ? STACK_UNREADABLE : doubt);
	walk->is_caller = !callee->is_signal_frame;
	if (!locate(walk, pc, walk->is_caller) ||
	    (walk->is_caller && !is_plausible_caller(walk->rule, callee) &&
	     !is_planted_by_runtime(walk, pc)))
		return fail_with(state, doubt);
	return true;
}

static enum stack_end walk_to_root(struct walk *walk, struct frame **frames)
{
	while (walk->depth++ < MAX_USER_FRAMES) {
		bool is_root = walk->is_caller && walk->rule->is_coroutine_root;
		/* These return addresses were planted, and are the first byte of their code. */
		if (walk->is_caller && (is_root || walk->rule->is_signal_frame))
			walk->frame.file_offset++;
		expand(walk);
		if (walk->rule->go_part != GO_STAND_IN)
			arrput(*frames, walk->frame);
		if (is_root)
			return STACK_WHOLE;
		if (!move_to_caller(walk, walk->depth == 1))
			return walk->state.failure;
	}
	return STACK_OVER_LIMIT;
}

/* i386's system calls go through a stub in its vDSO, which has pushed three registers. */
static bool locate_caller_of_foreign_vdso(struct walk *walk)
{
	struct frame_state *state = &walk->state;
	uint64_t words;
	return !HAS_LINK_REGISTER && walk->rule == &foreign_code && state->stack->in_system_call &&
	       read_stack(state, state->registers[REGISTER_SP] + 8, &words) &&
	       locate(walk, words >> 32, true) && walk->rule->why_none == STACK_FOREIGN_ABI;
}

enum stack_end unwind(const struct region *regions, const struct jit_sources *jit,
		      const struct stack_copy *stack, struct frame **frames)
{
	array_clear(*frames);
	if (jit->session)
		session_begin(jit->session, stack);
	if ((stack->known_registers & SP_AND_PC) != SP_AND_PC)
		return stack->known_registers ? STACK_NO_REGISTER : STACK_UNREADABLE;
	struct stack_copy goroutine;
	struct walk walk = { .state = { .stack = stack, .known_registers = stack->known_registers },
			     .regions = regions,
			     .jit = jit,
			     .goroutine = &goroutine };
	memcpy(walk.state.registers, stack->registers, sizeof stack->registers);
	/* A system call can be the last instruction of its function. */
	if (!locate(&walk, stack->registers[REGISTER_PC], stack->in_system_call) &&
	    !locate_caller_of_foreign_vdso(&walk))
		return walk.rule ? walk.rule->why_none : STACK_NO_BINARY;

	enum stack_end end = walk_to_root(&walk, frames);
	if (end == STACK_WHOLE || !walk.sure_depth)
		return end;
	/* Only the root bears out an inferred frame pointer. */
	arrsetlen(*frames, MIN(walk.sure_depth, arrlenu(*frames)));
	return end == STACK_OVER_LIMIT || walk.sure_depth == walk.depth ? end : STACK_NO_REGISTER;
}
