#include "symbols/worker/frame_size.h"

#include "base/containers.h"
#include "symbols/worker/machine.h"

enum {
	MAX_STEPS = 200000
};

static const struct value unknown = { .kind = VALUE_UNKNOWN };

/* What all paths to an instruction agree on, in terms of sp at the function's start. */
struct pointers {
	struct value sp, fp;
	bool is_reached;
};

struct survey {
	struct code code;
	struct function_extent function;
	struct {
		int64_t key;
		struct pointers value;
	} * before;
	int64_t *pending;
	int budget;
	struct pointers past_place, at_computed_jumps, at_calls;
};

static void survey_deinit(struct survey *survey)
{
	hmfree(survey->before);
	arrfree(survey->pending);
}

/* Returns whether that changed anything, which it does three times at most. */
static bool merge(struct pointers *known, struct pointers more)
{
	struct pointers old = *known;
	if (!old.is_reached) {
		*known = more;
		return true;
	}
	known->sp = value_equals(old.sp, more.sp) ? old.sp : unknown;
	known->fp = value_equals(old.fp, more.fp) ? old.fp : unknown;
	return known->sp.kind != old.sp.kind || known->fp.kind != old.fp.kind;
}

static void reach(struct survey *survey, int64_t position, struct pointers pointers)
{
	struct pointers known = hmget(survey->before, position);
	if (!merge(&known, pointers))
		return;
	hmput(survey->before, position, known);
	arrput(survey->pending, position);
}

static bool has_frame(struct pointers pointers)
{
	return value_is_near(pointers.fp, REGISTER_SP);
}

/* The shallowest call is one with no arguments on the stack, and there exceptions land too. */
static void note_call(struct survey *survey, struct pointers pointers)
{
	struct pointers *calls = &survey->at_calls;
	if (calls->sp.kind && pointers.sp.kind)
		calls->sp.offset = MAX(calls->sp.offset, pointers.sp.offset);
	else
		merge(calls, pointers);
}

static enum flow run(const struct survey *survey, int64_t *position, struct pointers *pointers,
		     int64_t *target)
{
	struct machine machine = { .position = *position };
	machine.registers[REGISTER_SP] = pointers->sp;
	machine.registers[REGISTER_FP] = pointers->fp;
	enum flow flow = machine_step(&machine, survey->code, target);
	struct value sp = machine.registers[REGISTER_SP], fp = machine.registers[REGISTER_FP];
	pointers->sp = value_is_near(sp, REGISTER_SP) ? sp : unknown;
	pointers->fp = value_is_near(fp, REGISTER_SP) ? fp : unknown;
	*position = machine.position;
	return flow;
}

static void visit(struct survey *survey, int64_t position)
{
	struct function_extent function = survey->function;
	struct pointers pointers = hmget(survey->before, position);
	int64_t next = position, target = 0;
	enum flow flow = run(survey, &next, &pointers, &target);
	if (next == 0 && (flow == FLOW_CALL || flow == FLOW_NEXT))
		merge(&survey->past_place, pointers);
	if (flow == FLOW_CALL && has_frame(pointers))
		note_call(survey, pointers);
	if (flow == FLOW_COMPUTED_JUMP && has_frame(pointers))
		merge(&survey->at_computed_jumps, pointers);
	/* Out of the function, it is a tail call; or with a frame, the way to a cold part. */
	if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) &&
	    (has_frame(pointers) || (target >= function.start && target < function.end)))
		reach(survey, target, pointers);
	if ((flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_CALL) && next != function.end)
		reach(survey, next, pointers);
}

static void spread(struct survey *survey, int64_t position, struct pointers pointers)
{
	reach(survey, position, pointers);
	while (arrlen(survey->pending) && survey->budget-- > 0)
		visit(survey, arrpop(survey->pending));
}

/*
 * What no jump names is a case of a switch, or else an exception's handler. Returns false if those
 * do not all start with one frame.
 */
static bool spread_to_hidden_code(struct survey *survey)
{
	struct pointers entry =
		survey->at_computed_jumps.is_reached ? survey->at_computed_jumps : survey->at_calls;
	entry.is_reached = true;
	for (int64_t at = survey->function.start; at < survey->function.end;) {
		bool is_padding;
		int length = machine_length(survey->code, at, &is_padding);
		if (!length || survey->budget-- <= 0)
			return false;
		if (!is_padding && hmgeti(survey->before, at) < 0)
			spread(survey, at, entry);
		at += length;
	}
	/* A switch can lead to any instruction, also one that seemed to have a fixed frame. */
	const struct pointers *jumps = &survey->at_computed_jumps;
	return survey->budget > 0 && (!jumps->is_reached || value_equals(jumps->sp, entry.sp));
}

bool measure_frame(struct code place, bool is_past, struct function_extent function,
		   int32_t *distance)
{
	AUTO(survey_deinit)
	struct survey survey = { .code = place, .function = function, .budget = MAX_STEPS };
	spread(&survey, function.start,
	       (struct pointers){ .sp = value_sum(REGISTER_SP, 0), .is_reached = true });
	if (!spread_to_hidden_code(&survey))
		return false;
	int64_t here = 0;
	struct pointers found = is_past ? survey.past_place : hmget(survey.before, here);
	*distance = found.fp.offset - found.sp.offset;
	return found.sp.kind && found.fp.kind && *distance >= 0;
}
