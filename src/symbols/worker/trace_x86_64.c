#include "symbols/worker/trace.h"

#include <string.h>

#include "base/containers.h"
#include "symbols/worker/arch.h"

enum {
	MAX_INSTRUCTIONS = 20000,
	MAX_GENERATED_INSTRUCTIONS = 64,
	WORD = sizeof(uint64_t),
};

struct path {
	struct machine machine;
	bool has_called;
	struct value sp_at_call; /* at its first, if no frame pointer had been set up by then */
};

/* Breadth first, so that the path that is found assumes little about calls that return. */
struct search {
	struct code code;
	struct path *queue;
	size_t next;
	struct {
		int64_t key;
	} * seen;
	int budget;
	bool stops_at_calls;
	struct path path; /* the current one */
	bool is_on_path;
};

static void search_deinit(struct search *search)
{
	arrfree(search->queue);
	hmfree(search->seen);
}

/* Makes `path` one that stands before an instruction that has not been seen. */
static bool search_next(struct search *search)
{
	while (search->budget-- > 0) {
		if (!search->is_on_path) {
			if (search->next == arrlenu(search->queue))
				return false;
			search->path = search->queue[search->next++];
		}
		typeof(*search->seen) place = { search->path.machine.position };
		search->is_on_path = hmgeti(search->seen, place.key) < 0;
		if (search->is_on_path) {
			hmputs(search->seen, place);
			return true;
		}
	}
	return false;
}

static enum flow search_step(struct search *search)
{
	struct path *path = &search->path;
	const struct value *registers = path->machine.registers;
	int64_t target;
	enum flow flow = machine_step(&path->machine, search->code, &target);
	if (flow == FLOW_CALL && !path->has_called) {
		path->has_called = true;
		if (!value_is_near(registers[REGISTER_FP], REGISTER_SP))
			path->sp_at_call = registers[REGISTER_SP];
	}
	if (flow == FLOW_BRANCH || (flow == FLOW_CALL && !search->stops_at_calls))
		arrput(search->queue, *path);
	if (flow == FLOW_BRANCH)
		arrlast(search->queue).machine.position = target;
	if (flow == FLOW_JUMP)
		path->machine.position = target;
	search->is_on_path = flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_JUMP;
	return flow;
}

static bool has_restored_frame_pointer(const struct machine *machine)
{
	return value_equals(machine->registers[REGISTER_FP],
			    (struct value){ VALUE_LOADED, REGISTER_FP, 0 });
}

/* As if the machine returned through the word at that address. */
static bool leave_through(const struct machine *machine, struct value return_slot,
			  struct traced_frame *frame)
{
	/* Some code reloads the frame pointer in place, and then adds to sp. */
	if (has_restored_frame_pointer(machine))
		return_slot = value_sum(REGISTER_FP, WORD);
	memcpy(frame->registers, machine->registers, sizeof frame->registers);
	frame->registers[REGISTER_PC] = machine_load(machine, return_slot);
	frame->registers[REGISTER_SP] = value_plus(return_slot, WORD);
	return frame->registers[REGISTER_PC].kind && frame->registers[REGISTER_SP].kind;
}

/* What follows may be a tail call, or the removal of a varying number of arguments. */
static bool has_popped_frame_record(const struct machine *machine)
{
	return has_restored_frame_pointer(machine) &&
	       value_equals(machine->registers[REGISTER_SP], value_sum(REGISTER_FP, WORD));
}

/*
 * A path that runs on from a call that never returns, into the next function, finds a frame that is
 * a word away from the alignment that the call needed.
 */
static bool is_aligned_for_call(struct value sp_at_call, struct value caller_sp)
{
	return !value_is_near(sp_at_call, caller_sp.base) ||
	       (caller_sp.offset > sp_at_call.offset &&
		(caller_sp.offset - sp_at_call.offset) % arch_call_alignment == 0);
}

bool traced_frame_can_call(const struct traced_frame *frame)
{
	return is_aligned_for_call(value_sum(REGISTER_SP, 0), frame->registers[REGISTER_SP]);
}

/* After a call, a path that returns through what it pushed itself has run into other code. */
static bool returns_to_caller(const struct path *path, const struct traced_frame *frame)
{
	struct value pc = frame->registers[REGISTER_PC];
	return (!path->has_called || (pc.kind == VALUE_LOADED && pc.offset >= 0)) &&
	       is_aligned_for_call(path->sp_at_call, frame->registers[REGISTER_SP]);
}

static bool step_leaves(struct search *search, struct traced_frame *frame)
{
	const struct machine *machine = &search->path.machine;
	return (search_step(search) == FLOW_RETURN || has_popped_frame_record(machine)) &&
	       leave_through(machine, machine->registers[REGISTER_SP], frame) &&
	       returns_to_caller(&search->path, frame);
}

bool trace_to_return(struct code place, bool follows_call, struct traced_frame *frame)
{
	AUTO(search_deinit)
	struct search search = { .code = place, .budget = MAX_INSTRUCTIONS, .is_on_path = true };
	machine_init(&search.path.machine, 0);
	search.path.has_called = follows_call;
	if (follows_call)
		search.path.sp_at_call = value_sum(REGISTER_SP, 0);
	while (search_next(&search))
		if (step_leaves(&search, frame))
			return true;
	return false;
}

enum generated_frame trace_generated(struct code place, struct traced_frame *frame)
{
	AUTO(search_deinit)
	struct search search = { .code = place,
				 .budget = MAX_GENERATED_INSTRUCTIONS,
				 .stops_at_calls = true,
				 .is_on_path = true };
	const struct machine *machine = &search.path.machine;
	machine_init(&search.path.machine, 0);
	while (search_next(&search)) {
		if (step_leaves(&search, frame))
			return GENERATED_TRACED;
		if (machine->has_used_frame)
			return GENERATED_IN_USE;
		struct value fp = machine->registers[REGISTER_FP];
		if (value_is_near(fp, REGISTER_SP) &&
		    value_equals(fp, machine->registers[REGISTER_SP]) &&
		    leave_through(machine, value_plus(fp, WORD), frame)) {
			frame->registers[REGISTER_FP] = machine_load(machine, fp);
			return GENERATED_TRACED;
		}
	}
	return GENERATED_UNCLEAR;
}

/* The register to measure the frame from. A frame pointer holds on every path, alloca or not. */
static int choose_base(const struct machine *machine)
{
	struct value fp = machine->registers[REGISTER_FP];
	if (value_is_near(fp, REGISTER_SP) &&
	    value_equals(machine_load(machine, fp), value_sum(REGISTER_FP, 0)))
		return REGISTER_FP;
	if (value_is_near(machine->registers[REGISTER_SP], REGISTER_SP))
		return REGISTER_SP;
	for (int number = 0; number < REGISTER_PC; number++)
		if (value_is_near(machine->registers[number], REGISTER_SP))
			return number;
	return -1;
}

/* Where the value is now that a register had at the function's start. */
static struct value find_original(const struct machine *machine, int number, int base)
{
	struct value original = value_sum(number, 0);
	if (value_equals(machine->registers[number], original))
		return original;
	for (const struct slot *slot = machine->slots; slot < machine->slots + machine->slot_count;
	     slot++)
		if (value_equals(slot->value, original) && slot->address.base == REGISTER_SP)
			return (struct value){ VALUE_LOADED, base,
					       slot->address.offset -
						       machine->registers[base].offset };
	for (int holder = 0; holder < REGISTER_PC; holder++)
		if (value_equals(machine->registers[holder], original))
			return value_sum(holder, 0);
	return (struct value){ .kind = VALUE_UNKNOWN };
}

static bool look_back(const struct machine *machine, int pushed_bytes, struct traced_frame *frame)
{
	int base = choose_base(machine);
	if (base < 0)
		return false;
	for (int number = 0; number < REGISTER_COUNT; number++)
		frame->registers[number] = find_original(machine, number, base);
	frame->registers[REGISTER_SP] =
		value_sum(base, pushed_bytes + WORD - machine->registers[base].offset);
	return frame->registers[REGISTER_PC].kind;
}

bool trace_from_entry(struct code place, uint64_t distance, int pushed_bytes,
		      struct traced_frame *frame)
{
	AUTO(search_deinit)
	struct search search = { .code = place, .budget = MAX_INSTRUCTIONS, .is_on_path = true };
	struct machine *machine = &search.path.machine;
	machine_init(machine, -(int64_t)distance);
	machine_store(machine, value_sum(REGISTER_SP, pushed_bytes), value_sum(REGISTER_PC, 0));
	while (search_next(&search)) {
		if (machine->position == 0)
			return look_back(machine, pushed_bytes, frame);
		search_step(&search);
		/* Another path may get there with the frame still in sight. */
		search.is_on_path &= choose_base(machine) >= 0;
	}
	return false;
}
