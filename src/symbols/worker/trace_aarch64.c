/*
 * A path that runs on past a call that never returns cannot mislead: the call has overwritten the
 * link register, so whatever function comes next returns to an unknown address.
 */
#include "symbols/worker/trace.h"

#include "base/containers.h"

enum {
	MAX_STEPS = 2000,
	MAX_FORKS = 64,
};

static bool leave(const struct machine *machine, struct traced_frame *frame)
{
	memcpy(frame->registers, machine->registers, sizeof frame->registers);
	struct value sp = machine->registers[REGISTER_SP], pc = machine->registers[REGISTER_LINK];
	frame->registers[REGISTER_PC] = pc;
	return sp.kind == VALUE_SUM && (value_equals(pc, value_sum(REGISTER_LINK, 0)) ||
					(pc.kind == VALUE_LOADED && pc.base == sp.base));
}

static bool has_visited(const int64_t *branches, int64_t position)
{
	array_each(branch, branches)
		if (*branch == position)
			return true;
	return false;
}

bool trace_to_return(struct code place, bool follows_call, struct traced_frame *frame)
{
	AUTO_ARRAY struct machine *forks = NULL;
	AUTO_ARRAY int64_t *branches = NULL;
	struct machine machine;
	machine_init(&machine, 0);
	if (follows_call)
		machine.registers[REGISTER_LINK].kind = VALUE_UNKNOWN;
	for (int steps = 0; steps < MAX_STEPS; steps++) {
		int64_t target = 0, position = machine.position;
		enum flow flow = machine_step(&machine, place, &target);
		if (flow == FLOW_RETURN && leave(&machine, frame))
			return true;
		if (flow == FLOW_NEXT || flow == FLOW_CALL)
			continue;
		if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) &&
		    !has_visited(branches, position)) {
			arrput(branches, position);
			if (flow == FLOW_BRANCH && arrlen(forks) < MAX_FORKS)
				arrput(forks, machine);
			machine.position = target;
		} else if (arrlen(forks)) {
			machine = arrpop(forks);
		} else {
			break;
		}
	}
	return false;
}

enum generated_frame trace_generated(struct code place __attribute__((unused)),
				     struct traced_frame *frame __attribute__((unused)))
{
	return GENERATED_UNCLEAR;
}

/* Only at the start itself. */
bool trace_from_entry(struct code place __attribute__((unused)), uint64_t distance,
		      int pushed_bytes, struct traced_frame *frame)
{
	struct machine machine;
	machine_init(&machine, 0);
	return !distance && !pushed_bytes && leave(&machine, frame);
}

bool traced_frame_can_call(const struct traced_frame *frame)
{
	return frame->registers[REGISTER_PC].kind == VALUE_LOADED;
}
