#include "runtimes/jvm/frames.h"

#include <fnmatch.h>

#include "base/containers.h"

enum {
	RAX = 0,
	RBX = 3,
	R13 = 13,
};

/* In bytes below the frame pointer. The VM's tables leave most of these out. */
enum {
	WORD = 8,
	SENDER_SP = 1 * WORD,
	SP_AT_CALL = 2 * WORD,
	METHOD = 3 * WORD,
	CALL_WRAPPER = 6 * WORD,
	BYTECODE = 8 * WORD,
	FIXED_PART = 9 * WORD,
};

enum {
	MAX_PROLOGUE_BYTES = 96,
	MAX_ARGUMENT_BYTES = 2048,
	MAX_STUB_FRAME_BYTES = 8192,
	CALL_STUB_BYTES = 128,
};

struct reading {
	const struct vm *vm;
	struct java_methods *methods;
	struct frame_state *state;
	bool is_caller, is_over_limit;
	uint64_t pc, sp, fp; /* fp is 0 if it is not known */
	struct java_frame frame;
};

/* 0 if it was not copied. */
static uint64_t stack_word(struct reading *reading, uint64_t address)
{
	uint64_t word = 0;
	const struct stack_segment *copy = &reading->state->stack->segments[0];
	if (!read_stack(reading->state, address, &word))
		reading->is_over_limit |= reading->state->failure == STACK_OVER_LIMIT &&
					  address - copy->address < copy->size + (1U << 16);
	return word;
}

static uint64_t register_value(const struct reading *reading, int number)
{
	const struct frame_state *state = reading->state;
	return state->known_registers & REGISTER_BIT(number) ? state->registers[number] : 0;
}

static bool has_code(const struct reading *reading, int64_t distance, const char *bytes)
{
	char found[8];
	return session_recall(reading->vm->session, found, strlen(bytes), reading->pc + distance) &&
	       memcmp(found, bytes, strlen(bytes)) == 0;
}

static bool follows_call(const struct vm *vm, uint64_t pc)
{
	return vm_number(vm, pc - 5, 1) == 0xe8 || (vm_short(vm, pc - 2) & 0xf8ff) == 0xd0ff;
}

static bool is_return_address(const struct vm *vm, uint64_t pc)
{
	struct blob blob = blob_at(vm, pc);
	if (blob.kind == BLOB_COMPILED)
		return follows_call(vm, pc) || is_deoptimizing(vm, &blob, pc) ||
		       is_described(vm, &blob, pc);
	return blob.kind == BLOB_INTERPRETER || (blob.kind && follows_call(vm, pc));
}

static bool return_to(struct reading *reading, struct caller caller)
{
	if (!is_return_address(reading->vm, caller.pc))
		return false;
	reading->frame.caller = caller;
	reading->frame.step = STEP_TAKEN;
	return true;
}

/* The return address is so many bytes above sp, and the frame pointer is still the caller's. */
static bool leave_unsaved(struct reading *reading, uint64_t bytes)
{
	uint64_t sp = reading->sp + bytes + WORD;
	return return_to(reading, (struct caller){ stack_word(reading, sp - WORD), sp, reading->fp,
						   reading->fp });
}

/* `record` is where the caller's frame pointer was saved, below the return address. */
static struct caller caller_above(struct reading *reading, uint64_t record)
{
	return (struct caller){ stack_word(reading, record + WORD), record + WORD + WORD,
				stack_word(reading, record), true };
}

static bool leave_by_size(struct reading *reading)
{
	uint64_t bytes = reading->frame.blob.frame_bytes;
	return bytes &&
	       return_to(reading, caller_above(reading, reading->sp + bytes - WORD - WORD));
}

static bool has_interpreted_frame(struct reading *reading)
{
	return reading->fp >= reading->sp + FIXED_PART &&
	       stack_word(reading, reading->fp - SENDER_SP) > reading->fp &&
	       java_method_at(reading->methods, reading->vm,
			      stack_word(reading, reading->fp - METHOD));
}

/*
 * Between two methods, the frame pointer is the caller's. If that is compiled, it may be the frame
 * pointer of any interpreted method further out, which then has a call under way.
 */
static bool hides_compiled_frames(struct reading *reading)
{
	if (!stack_word(reading, reading->fp - SP_AT_CALL))
		return false;
	if (reading->fp - reading->sp > MAX_STUB_FRAME_BYTES)
		return true;
	for (uint64_t at = reading->sp; at < reading->fp - FIXED_PART; at += WORD) {
		uint64_t word = stack_word(reading, at);
		/* The first compiled frame saved this one's frame pointer, as it was called. */
		if (blob_at(reading->vm, word).kind == BLOB_COMPILED ||
		    (word == reading->fp &&
		     is_return_address(reading->vm, stack_word(reading, at + WORD))))
			return true;
	}
	return false;
}

/* Until a frame is built, r13 has the caller's sp. While it is taken down, the return address. */
static bool leave_interpreter_between_methods(struct reading *reading)
{
	uint64_t r13 = register_value(reading, R13), fp = reading->fp, sp = reading->sp;
	bool has_entered = fp - sp <= WORD + WORD;
	if (r13 >= sp && r13 - sp < MAX_STUB_FRAME_BYTES) {
		struct caller caller = { register_value(reading, RAX), r13,
					 has_entered ? stack_word(reading, fp) : fp, true };
		if (return_to(reading, caller))
			return true;
		caller.pc = stack_word(reading, sp);
		return return_to(reading, caller);
	}
	bool pops_next = has_code(reading, 0, "\x41\x5d\x48\x8b\xe3"); /* pop r13; mov rsp, rbx */
	struct caller caller = { pops_next ? stack_word(reading, sp) : r13,
				 register_value(reading, RBX), fp, true };
	bool is_back = !pops_next && blob_at(reading->vm, r13).kind == BLOB_INTERPRETER;
	return !is_back && caller.sp - sp < MAX_STUB_FRAME_BYTES && return_to(reading, caller);
}

static void read_interpreted(struct reading *reading)
{
	uint64_t fp = reading->fp;
	if (!reading->is_caller && leave_interpreter_between_methods(reading))
		return;
	if (has_interpreted_frame(reading)) {
		if (!reading->is_caller && hides_compiled_frames(reading))
			return;
		struct java_frame *frame = &reading->frame;
		frame->method = stack_word(reading, fp - METHOD);
		const struct java_method *method =
			java_method_at(reading->methods, reading->vm, frame->method);
		/* The slot is written only for a call that may look at it. */
		frame->bytecode = register_value(reading, R13);
		if (!method || frame->bytecode - method->code >= method->code_size)
			frame->bytecode = stack_word(reading, fp - BYTECODE);
	} else if (fp < reading->sp + WORD ||
		   (!reading->is_caller && fp >= reading->sp + FIXED_PART)) {
		return;
	}
	struct caller caller = caller_above(reading, fp);
	uint64_t sender_sp = stack_word(reading, fp - SENDER_SP);
	/* A method handle pops an argument after the interpreter has noted its sp. */
	if (sender_sp > fp) {
		caller.sp = MAX(caller.sp, sender_sp);
		return_to(reading, caller);
	}
}

/* Whether "sub rsp, bytes" begins there. */
static bool reserves(const struct reading *reading, int64_t distance, uint64_t bytes)
{
	uint64_t operand = reading->pc + distance + 3;
	return (has_code(reading, distance, "\x48\x83\xec") &&
		vm_number(reading->vm, operand, 1) == bytes) ||
	       (has_code(reading, distance, "\x48\x81\xec") &&
		vm_number(reading->vm, operand, 4) == bytes);
}

/* A prologue pushes rbp and reserves the rest, or else reserves all and then stores rbp. */
static bool leave_prologue(struct reading *reading)
{
	uint64_t bytes = reading->frame.blob.frame_bytes;
	int64_t done = MIN(reading->pc - reading->frame.blob.code, (uint64_t)MAX_PROLOGUE_BYTES);
	for (int64_t back = 4; back <= done; back++) {
		if (reserves(reading, -back, bytes - WORD - WORD))
			return leave_by_size(reading);
		if (reserves(reading, -back, bytes - WORD))
			return back <= 7 ? leave_unsaved(reading, bytes - WORD)
					 : leave_by_size(reading);
		/* With nothing more to reserve, the push is all. It follows a probe of the stack.
		 */
		if (bytes == WORD + WORD && back >= 8 && has_code(reading, -back, "\x89\x84\x24") &&
		    has_code(reading, 7 - back, "\x55"))
			return leave_by_size(reading);
	}
	bool has_pushed =
		has_code(reading, -1, "\x55") || has_code(reading, -4, "\x55\x48\x8b\xec");
	return has_pushed ? return_to(reading, caller_above(reading, reading->sp))
			  : leave_unsaved(reading, 0);
}

/* "cmp rsp, [r15 + offset]", which polls for a safepoint once the frame is gone. */
static bool polls_at_return(const struct reading *reading, int64_t distance)
{
	return has_code(reading, distance, "\x49\x3b\xa7") ||
	       has_code(reading, distance, "\x49\x3b\x67");
}

static bool has_left_frame(const struct reading *reading)
{
	return has_code(reading, 0, "\xc3") || polls_at_return(reading, 0) ||
	       (has_code(reading, 0, "\x0f\x87") &&
		(polls_at_return(reading, -7) || polls_at_return(reading, -4)));
}

static bool is_before_complete_frame(const struct reading *reading)
{
	const struct vm *vm = reading->vm;
	const struct blob *blob = &reading->frame.blob;
	uint64_t field = blob->address + vm->at.blob_frame_complete;
	int64_t complete = vm->version >= 25 ? (int16_t)vm_short(vm, field) : vm_int(vm, field);
	return (int64_t)(reading->pc - blob->code) < complete;
}

static bool leave_compiled(struct reading *reading)
{
	const struct vm *vm = reading->vm;
	struct java_frame *frame = &reading->frame;
	uint64_t blob = frame->blob.address;
	if (is_deoptimizing(vm, &frame->blob, reading->pc)) {
		frame->pc = stack_word(reading,
				       reading->sp + vm_int(vm, blob + vm->at.code_original_pc));
		return leave_by_size(reading);
	}
	if (reading->is_caller)
		return leave_by_size(reading);
	if (is_before_complete_frame(reading))
		return leave_prologue(reading);
	if (has_code(reading, 0, "\x5d")) /* pop rbp */
		return return_to(reading, caller_above(reading, reading->sp));
	if (has_left_frame(reading))
		return leave_unsaved(reading, 0);
	/* What follows the method's own code leads on to a callee, and has no frame. */
	if (reading->pc >= blob + vm_int(vm, blob + vm->at.code_stubs)) {
		frame->blob = (struct blob){ BLOB_STUB, .name = "static call stub" };
		return leave_unsaved(reading, 0);
	}
	/* C2 copies from one slot to another with a push and then "pop [rsp + offset]". */
	if (has_code(reading, 0, "\x48\x8f") && has_code(reading, 3, "\x24"))
		reading->sp += WORD;
	return leave_by_size(reading);
}

/* Compiled code saves the frame pointer and does not set it, so it may be that of a far frame. */
static bool leave_by_frame_pointer(struct reading *reading)
{
	return reading->fp - reading->sp < MAX_STUB_FRAME_BYTES &&
	       !has_interpreted_frame(reading) &&
	       return_to(reading, caller_above(reading, reading->fp));
}

static bool is_at_edge(const struct reading *reading)
{
	return has_code(reading, 0, "\x55") || has_code(reading, 0, "\xc3"); /* push rbp; ret */
}

static bool is_about_to_enter(const struct reading *reading)
{
	return has_code(reading, -1, "\x55\x48\x8b\xec"); /* push rbp; mov rbp, rsp */
}

static bool leave_wrapper(struct reading *reading)
{
	uint64_t bytes = reading->frame.blob.frame_bytes;
	if (reading->is_caller) /* the entry of a virtual thread has a size that varies */
		return leave_by_frame_pointer(reading) || leave_by_size(reading);
	if (is_about_to_enter(reading))
		return return_to(reading, caller_above(reading, reading->sp));
	bool has_frame = bytes && reading->fp - reading->sp <= bytes - WORD - WORD;
	return has_frame ? leave_by_frame_pointer(reading) : leave_unsaved(reading, 0);
}

static void leave_call_stub(struct reading *reading)
{
	uint64_t wrapper = stack_word(reading, reading->fp - CALL_WRAPPER);
	/* The wrapper lies in the caller's frame, and begins with its thread. */
	if (reading->fp < reading->sp || wrapper <= reading->fp)
		return;
	reading->frame.thread = stack_word(reading, wrapper);
	reading->frame.caller = caller_above(reading, reading->fp);
	reading->frame.step = STEP_TAKEN;
}

/* C1 pushes two arguments for this stub, which then pushes some registers. */
static bool leave_subtype_check(struct reading *reading)
{
	for (int pushed = 0; pushed <= REGISTER_COUNT; pushed++) {
		if (leave_unsaved(reading, (uint64_t)pushed * WORD)) {
			reading->frame.caller.sp += WORD + WORD;
			return true;
		}
	}
	return false;
}

/* Whether a compiled frame at that sp has a caller. */
static bool could_be_at(struct reading *reading, const struct blob *blob, uint64_t sp)
{
	return is_return_address(reading->vm, stack_word(reading, sp + blob->frame_bytes - WORD));
}

/* At some point, an adapter notes its caller's sp in r13, and moves the return address down. */
static bool leave_adapter(struct reading *reading)
{
	uint64_t r13 = register_value(reading, R13);
	if (reading->is_caller) /* then r13 has the adapter's own sp */
		return r13 >= reading->sp && leave_unsaved(reading, r13 - reading->sp);
	struct caller caller = { stack_word(reading, reading->sp), reading->sp + WORD, reading->fp,
				 true };
	struct blob blob = blob_at(reading->vm, caller.pc);
	if (blob.kind == BLOB_COMPILED && r13 > caller.sp && r13 - caller.sp < MAX_ARGUMENT_BYTES) {
		bool has_moved = could_be_at(reading, &blob, r13);
		if (has_moved == could_be_at(reading, &blob, caller.sp))
			return false;
		caller.sp = has_moved ? r13 : caller.sp;
	}
	return return_to(reading, caller);
}

/* The barrier at a method's entry has a word of -1 between its frame and the return address. */
static bool leave_entry_barrier(struct reading *reading)
{
	if (reading->fp - reading->sp >= MAX_STUB_FRAME_BYTES ||
	    stack_word(reading, reading->fp + WORD) != UINT64_MAX)
		return false;
	struct caller caller = caller_above(reading, reading->fp + WORD);
	caller.fp = stack_word(reading, reading->fp);
	return return_to(reading, caller);
}

static bool leave_stub(struct reading *reading)
{
	const struct blob *blob = &reading->frame.blob;
	if (strstr(blob->name, "I2C/C2I"))
		return leave_adapter(reading);
	if (reading->is_caller)
		return leave_by_size(reading) || leave_by_frame_pointer(reading) ||
		       leave_entry_barrier(reading);
	if (strstr(blob->name, "slow_subtype_check"))
		return leave_subtype_check(reading);
	if (is_at_edge(reading) || fnmatch("@(vtable chunks|InlineCacheBuffer|MethodHandles*)",
					   blob->name, FNM_EXTMATCH) == 0)
		return leave_unsaved(reading, 0);
	if (is_about_to_enter(reading))
		return return_to(reading, caller_above(reading, reading->sp));
	return leave_by_frame_pointer(reading) || leave_entry_barrier(reading) ||
	       (!is_before_complete_frame(reading) && leave_by_size(reading)) ||
	       leave_unsaved(reading, 0);
}

/* The VM's C++ calls a few stubs too, and the unwinder can trace those by itself. */
static void leave_stub_for_native_code(struct reading *reading)
{
	if (reading->is_caller || has_interpreted_frame(reading))
		return;
	bool is_in_call_stub = reading->vm->call_stub_return - reading->pc < CALL_STUB_BYTES;
	if (is_in_call_stub && !is_at_edge(reading))
		leave_call_stub(reading);
	else if (fnmatch("@(*icache*|StubRoutines*|*stubs*)", reading->frame.blob.name,
			 FNM_EXTMATCH) == 0)
		reading->frame.step = STEP_DECLINED;
}

struct java_frame read_java_frame(const struct vm *vm, struct java_methods *methods,
				  const struct reached_frame *reached)
{
	struct reading reading = { vm, methods, reached->state, reached->is_caller, .pc = 0 };
	reading.pc = register_value(&reading, REGISTER_PC);
	reading.sp = register_value(&reading, REGISTER_SP);
	reading.fp = register_value(&reading, REGISTER_FP);
	struct java_frame *frame = &reading.frame;
	*frame = (struct java_frame){ blob_at(vm, reading.pc), reading.pc, .step = STEP_FAILED };
	if (reading.pc == vm->call_stub_return)
		leave_call_stub(&reading);
	else if (frame->blob.kind == BLOB_INTERPRETER)
		read_interpreted(&reading);
	else if (frame->blob.kind == BLOB_COMPILED)
		leave_compiled(&reading);
	else if (frame->blob.kind == BLOB_NATIVE_WRAPPER)
		leave_wrapper(&reading);
	else if (frame->blob.kind == BLOB_STUB && !leave_stub(&reading))
		leave_stub_for_native_code(&reading);
	if (frame->step == STEP_FAILED)
		reached->state->failure =
			reading.is_over_limit ? STACK_OVER_LIMIT : STACK_GENERATED_CODE;
	return *frame;
}
