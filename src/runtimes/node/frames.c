/*
 * Finds the JavaScript functions of a native frame. A frame points to its closure, but closures
 * are young, and have often moved by the time that it is read. So a frame is known by its code or
 * its bytecode, which seldom move, and the closure is only a lead or a witness.
 */
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/search.h"
#include "runtimes/node/heap.h"
#include "runtimes/node/node.h"

enum {
	MAX_CODE_BYTES = 1 << 20,
	MAX_INLININGS = 1024,
	MAX_SEARCHED_FUNCTIONS = 100000,
	HEADER_ALIGNMENT = 16,
};

/* Freed code is soon replaced, so what was last seen at an address holds only for so long. */
#define RECENT_NS NS_PER_S

/* Words below the frame pointer. */
enum {
	SLOT_CONTEXT = 1, /* or else a number that says what kind of frame it is */
	SLOT_CLOSURE,
	SLOT_ARGUMENT_COUNT,
	SLOT_BYTECODE,
	SLOT_OFFSET,
	SLOT_LATER_FEEDBACK,
};

/* By their DWARF numbers on x86-64. */
enum {
	REGISTER_CALLED_CLOSURE = 5,
	REGISTER_OFFSET = 9,
	REGISTER_BYTECODE = 12,
};

/* Bytecode or machine code, with all that its frames are named by. */
struct body {
	uint64_t table; /* of its positions */
	uint32_t size;
	uint64_t first_seen_ns, last_seen_ns;
	uint64_t last_closure;	     /* in a frame of it */
	bool has_replaced;	     /* that of another function, which was there a moment before */
	struct js_function function; /* with no name if it is no function's */
	struct js_position *positions;
	struct inlining {
		struct js_function function;
		struct js_position call;
	} * inlinings;
};

struct code {
	uint64_t start;
	struct body body;
	bool is_baseline, is_pattern;
};

struct node_state {
	struct js_heap heap;
	struct bytecode {
		uint64_t key;
		struct body body;
	} * bytecodes;
	struct code *codes; /* sorted and disjoint */
	struct {
		uint64_t key, value; /* bytecode, and its SharedFunctionInfo at the last search */
	} * owners;
	uint64_t last_search_ns, next_search_ns;
};

static void body_deinit(struct body *body)
{
	arrfree(body->inlinings);
	arrfree(body->positions);
}

static void forget_all(struct node_state *node)
{
	map_each(bytecode, node->bytecodes)
		body_deinit(&bytecode->body);
	array_each(code, node->codes)
		body_deinit(&code->body);
	hmfree(node->bytecodes);
	arrfree(node->codes);
	hmfree(node->owners);
	js_heap_forget(&node->heap);
}

void node_end_session(struct runtime_session *session)
{
	forget_all(session->state);
	free(session->state);
}

static struct js_position position_at(const struct js_position *positions, int64_t offset)
{
	size_t next = search_first(i, arrlenu(positions), positions[i].offset > offset);
	return next ? positions[next - 1] : (struct js_position){ 0, -1, -1 };
}

/* 0 if it is not in the copy. */
static uint64_t frame_slot(const struct reached_frame *frame, int slot)
{
	struct frame_state state = *frame->state;
	uint64_t fp, word;
	return read_register(&state, REGISTER_FP, &fp) &&
			       fp - slot * sizeof word >= state.registers[REGISTER_SP] &&
			       read_stack(&state, fp - slot * sizeof word, &word)
		       ? word
		       : 0;
}

static uint64_t info_of_closure(struct js_heap *heap, uint64_t closure)
{
	return js_typed(heap, js_field(heap, closure, heap->layout->closure_info),
			heap->layout->types.function_info);
}

/* A function that has not set up its frame yet still has its closure in a register. */
static uint64_t info_being_called(struct js_heap *heap, const struct reached_frame *frame)
{
	return frame->is_caller
		       ? 0
		       : info_of_closure(heap, frame->state->registers[REGISTER_CALLED_CLOSURE]);
}

static uint64_t info_of_feedback(struct js_heap *heap, uint64_t vector)
{
	return js_field(heap, js_typed(heap, vector, heap->layout->types.feedback),
			JS_FEEDBACK_INFO);
}

/* Bytecode has no link to its function, but each script lists its functions. */
static void search_scripts(struct node_state *node)
{
	enum {
		REST_PER_SEARCH = 20
	};
	struct js_heap *heap = &node->heap;
	const struct node_layout *layout = heap->layout;
	uint64_t began_ns = monotonic_ns();
	if (began_ns < node->next_search_ns || heap->session->stack_ns < node->last_search_ns)
		return;
	hmfree(node->owners);
	uint32_t left = MAX_SEARCHED_FUNCTIONS;
	map_each(script, heap->scripts) {
		uint64_t infos =
			js_field(heap, js_typed(heap, script->object, layout->types.script),
				 JS_SCRIPT_INFOS);
		for (uint32_t i = js_length(heap, infos); i-- && left; left--) {
			uint64_t info = js_element(heap, infos, i);
			uint64_t data = js_field(heap, info, JS_INFO_DATA);
			if (is_object(data))
				hmput(node->owners, data, info);
		}
	}
	node->last_search_ns = began_ns;
	node->next_search_ns = began_ns + (monotonic_ns() - began_ns) * REST_PER_SEARCH;
}

/* The SharedFunctionInfo that has this bytecode; or 0. */
static uint64_t find_owner(struct node_state *node, const struct reached_frame *frame,
			   uint64_t bytecode)
{
	struct js_heap *heap = &node->heap;
	const struct bytecode *known = hmgetp_null(node->bytecodes, bytecode);
	uint64_t leads[] = {
		info_of_closure(heap, frame_slot(frame, SLOT_CLOSURE)),
		info_being_called(heap, frame),
		info_of_feedback(heap, frame_slot(frame, SLOT_OFFSET)),
		info_of_feedback(heap, frame_slot(frame, SLOT_LATER_FEEDBACK)),
		known ? known->body.function.info : 0,
		hmget(node->owners, bytecode),
	};
	for (size_t i = 0; i < COUNT_OF(leads); i++)
		if (js_bytecode_of(heap, leads[i]) == bytecode)
			return leads[i];
	search_scripts(node);
	uint64_t found = hmget(node->owners, bytecode);
	return js_bytecode_of(heap, found) == bytecode ? found : 0;
}

static bool is_recent(const struct body *body, const struct runtime_session *session)
{
	return body->last_seen_ns + RECENT_NS > session->stack_ns;
}

/* Takes over what is known of an earlier body at its address, and frees that. */
static void succeed(struct body *body, struct body *old, const struct runtime_session *session)
{
	if (old->size == body->size && old->function.key == body->function.key) {
		body->first_seen_ns = old->first_seen_ns;
		body->has_replaced = old->has_replaced;
	} else {
		body->has_replaced |= old->function.name && is_recent(old, session);
	}
	body_deinit(old);
}

/* Whether that is still the body of `info`, which is still the same function. */
static bool see_again(struct js_heap *heap, struct body *body, const struct body *now,
		      uint64_t info)
{
	if (now->table != body->table || now->size != body->size || info != body->function.info ||
	    js_stamp_of(heap, info) != body->function.stamp)
		return false;
	body->last_seen_ns = heap->session->stack_ns;
	return true;
}

/* It may have gone since the sample, and so may the process. A long wait keeps its closure. */
static bool was_there(const struct body *body, const struct runtime_session *session,
		      const struct reached_frame *frame)
{
	return is_recent(body, session) ||
	       (body->last_closure && body->last_closure == frame_slot(frame, SLOT_CLOSURE));
}

/* Then the sample may be of either. */
static bool has_changed_around(const struct body *body, const struct runtime_session *session)
{
	return body->has_replaced && body->first_seen_ns > session->stack_ns;
}

/* NULL if its function is not known. It lasts until the next call. */
static struct body *find_bytecode(struct node_state *node, const struct reached_frame *frame,
				  uint64_t object)
{
	struct js_heap *heap = &node->heap;
	struct bytecode *known = hmgetp_null(node->bytecodes, object);
	if (!js_typed(heap, object, heap->layout->types.bytecode))
		return known && was_there(&known->body, heap->session, frame) ? &known->body : NULL;
	struct body body = { .table = js_field(heap, object, heap->layout->bytecode_positions),
			     .size = js_length(heap, object) };
	uint64_t info = known ? known->body.function.info : 0;
	if (known && js_bytecode_of(heap, info) == object &&
	    see_again(heap, &known->body, &body, info))
		return &known->body;
	if (!js_read_function(heap, find_owner(node, frame, object), &body.function))
		return NULL;
	body.positions = js_read_positions(heap, body.table);
	body.first_seen_ns = body.last_seen_ns = monotonic_ns();
	if (known)
		succeed(&body, &known->body, heap->session);
	hmputs(node->bytecodes, ((struct bytecode){ object, body }));
	heap->bytes += sizeof *known;
	return &hmgetp(node->bytecodes, object)->body;
}

/* Its table has only the length of the machine code for its prologue, and for each bytecode. */
static void read_baseline(struct node_state *node, const struct reached_frame *frame,
			  uint64_t object, struct body *body)
{
	enum {
		PREFIXES = 2, /* the first bytecodes widen the operands of the next */
		WIDTHS = 3,
	};
	struct js_heap *heap = &node->heap;
	const struct body *interpreted = find_bytecode(node, frame, object);
	if (!interpreted)
		return;
	body->function = interpreted->function;
	size_t kinds = MIN(heap->layout->root_sizes[NODE_BYTECODE_SIZES] / WIDTHS, 256);
	uint8_t sizes[WIDTHS * 256];
	if (!kinds || !session_read(heap->session, sizes, WIDTHS * kinds,
				    heap->session->plan.roots[NODE_BYTECODE_SIZES]))
		return;
	AUTO_ARRAY uint8_t *bytes = js_read_bytes(heap, object, heap->layout->bytecode_start);
	AUTO_ARRAY uint8_t *table = js_read_bytes(heap, body->table, JS_ARRAY_START);
	struct byte_reader lengths = byte_reader_of(table, arrlenu(table));
	uint32_t offset = 0;
	for (ptrdiff_t at = -1; bytes_left(&lengths) && at < arrlen(bytes);) {
		struct js_position position = position_at(interpreted->positions, at);
		position.offset = offset;
		if (!body->positions || arrlast(body->positions).source != position.source)
			arrput(body->positions, position);
		offset += read_varint(&lengths);
		size_t width = at >= 0 && bytes[at] < PREFIXES ? 1 + bytes[at++] : 0;
		at += at < 0 || at == arrlen(bytes) ? 1 : sizes[width * kinds + bytes[at]];
	}
	/* The two must end together. */
	if (bytes_left(&lengths) || offset > body->size)
		arrfree(body->positions);
	heap->bytes += arrlenu(body->positions) * sizeof *body->positions;
}

/*
 * A frame that is to be deoptimized gets another return address, among the exits at the code's end.
 * Those have no positions, so each is given that of the call that it belongs to.
 */
static void place_exits(struct js_heap *heap, uint64_t data, struct body *body)
{
	enum {
		START = 1, /* these follow the inlinings */
		EAGER_COUNT,
		LAZY_COUNT,
		FIRST_PC = LAZY_COUNT + 3,
		ENTRY_WORDS = 3,
		EXIT_BYTES = 4,
	};
	uint32_t base = heap->layout->deopt_inlinings;
	int32_t start = small_integer(js_element(heap, data, base + START));
	uint16_t eager = small_integer(js_element(heap, data, base + EAGER_COUNT));
	uint16_t lazy = small_integer(js_element(heap, data, base + LAZY_COUNT));
	if (start <= 0 || start > MAX_CODE_BYTES)
		return;
	while (arrlen(body->positions) && arrlast(body->positions).offset >= start - 1)
		arrpop(body->positions);
	arrput(body->positions, ((struct js_position){ start - 1, -1, -1 }));
	for (int exit = eager; exit < eager + lazy; exit++) {
		int64_t pc =
			small_integer(js_element(heap, data, base + FIRST_PC + exit * ENTRY_WORDS));
		struct js_position call = position_at(body->positions, MIN(pc, start) - 1);
		call.offset = start + exit * EXIT_BYTES - 1;
		arrput(body->positions, call);
	}
	heap->bytes += lazy * sizeof *body->positions;
}

static uint64_t info_of_optimized(struct js_heap *heap, uint64_t data)
{
	uint64_t info = js_element(heap, data, heap->layout->deopt_info);
	return js_typed(heap, info, heap->layout->types.function_info_wrapper)
		       ? js_field(heap, info, sizeof info)
		       : info;
}

static void read_optimized(struct js_heap *heap, uint64_t data, struct body *body)
{
	const struct node_layout *layout = heap->layout;
	if (!js_read_function(heap, info_of_optimized(heap, data), &body->function))
		return;
	body->positions = js_read_positions(heap, body->table);
	place_exits(heap, data, body);
	uint64_t literals = js_element(heap, data, layout->deopt_literals);
	AUTO_ARRAY uint8_t *bytes = js_read_bytes(
		heap, js_element(heap, data, layout->deopt_inlinings), JS_ARRAY_START);
	struct byte_reader reader = byte_reader_of(bytes, arrlenu(bytes));
	while (bytes_left(&reader) && arrlen(body->inlinings) < MAX_INLININGS) {
		struct inlining inlining = { .call = js_position_of(0, read_u64(&reader)) };
		int32_t literal = read_u64(&reader);
		if (literal < 0)
			inlining.function = body->function;
		else
			js_read_function(heap, js_element(heap, literals, literal),
					 &inlining.function);
		arrput(body->inlinings, inlining);
	}
	heap->bytes += arrlenu(body->inlinings) * sizeof *body->inlinings;
}

/* The code object whose instructions start there; or 0. Sets the table and the size. */
static uint64_t code_object_at(struct js_heap *heap, uint64_t start, struct body *body)
{
	const struct node_layout *layout = heap->layout;
	uint64_t header = start - layout->instructions_start + 1, object = header;
	if (layout->code_instructions) {
		object = js_field(heap, js_typed(heap, header, layout->types.instructions),
				  sizeof object);
		if (js_field(heap, object, layout->code_instructions) != header)
			return 0;
	}
	object = js_typed(heap, object, layout->types.code);
	body->table = js_field(heap, object, layout->code_positions);
	body->size = js_field(heap, object, layout->code_size);
	return body->size <= MAX_CODE_BYTES ? object : 0;
}

/* Looks back for the nearest header. Without one that covers the address, all that it passed. */
static struct code read_code(struct node_state *node, const struct reached_frame *frame,
			     uint64_t address)
{
	enum {
		KIND = 15,
		KIND_PATTERN = 3,
	};
	struct js_heap *heap = &node->heap;
	const struct node_layout *layout = heap->layout;
	struct code code = { .start = address / HEADER_ALIGNMENT * HEADER_ALIGNMENT };
	uint64_t object = 0, map;
	while (address - code.start < MAX_CODE_BYTES &&
	       session_read(heap->session, &map, sizeof map,
			    code.start - layout->instructions_start) &&
	       !(is_object(map) && (object = code_object_at(heap, code.start, &code.body))))
		code.start -= HEADER_ALIGNMENT;
	if (!object || address - code.start >= code.body.size) {
		code.start += object ? code.body.size : 0;
		code.body = (struct body){ .size = address + 1 - code.start };
		return code;
	}
	uint64_t bytecode = js_bytecode_of(heap, object);
	code.is_baseline = bytecode;
	if (bytecode)
		read_baseline(node, frame, bytecode, &code.body);
	else if ((js_field(heap, object, layout->code_flags) & KIND) == KIND_PATTERN)
		code.is_pattern = true;
	else
		read_optimized(heap, js_field(heap, object, layout->code_data), &code.body);
	return code;
}

static bool is_named(const struct code *code)
{
	return code->is_pattern || code->body.function.name;
}

static size_t first_code_past(const struct node_state *node, uint64_t address)
{
	return search_first(i, arrlenu(node->codes),
			    node->codes[i].start + node->codes[i].body.size > address);
}

static struct code *keep_code(struct node_state *node, struct code code)
{
	size_t at = first_code_past(node, code.start);
	code.body.first_seen_ns = code.body.last_seen_ns = monotonic_ns();
	while (at < arrlenu(node->codes) && node->codes[at].start < code.start + code.body.size) {
		succeed(&code.body, &node->codes[at].body, node->heap.session);
		arrdel(node->codes, at);
	}
	array_insert(node->codes, at, code);
	node->heap.bytes += sizeof code;
	return &node->codes[at];
}

static bool see_code_again(struct js_heap *heap, struct code *code)
{
	struct body now;
	uint64_t object = code_object_at(heap, code->start, &now), info = code->body.function.info;
	if (!object || !info)
		return false;
	if (!code->is_baseline)
		info = info_of_optimized(heap, js_field(heap, object, heap->layout->code_data));
	else if (js_bytecode_of(heap, object) != js_bytecode_of(heap, info))
		return false;
	return see_again(heap, &code->body, &now, info);
}

/* The code that was at the address when the stack was taken, as far as is known. */
static struct code *find_code(struct node_state *node, const struct reached_frame *frame,
			      uint64_t address)
{
	struct runtime_session *session = node->heap.session;
	size_t at = first_code_past(node, address);
	struct code *known = at < arrlenu(node->codes) && node->codes[at].start <= address
				     ? &node->codes[at]
				     : NULL;
	/* Another frame may have a better lead to the function of baseline code. */
	if (known && known->body.last_seen_ns >= session->stack_ns &&
	    (is_named(known) || !known->is_baseline))
		return known;
	/* So long a stretch with no header is none of V8's code pages, and is slow to search. */
	if (known && known->body.size > MAX_CODE_BYTES && is_recent(&known->body, session))
		return known;
	if (known && see_code_again(&node->heap, known))
		return known;
	struct code code = read_code(node, frame, address);
	/* Deoptimized code may have lost all but its table. */
	if (known && is_named(known) && !is_named(&code) &&
	    (!code.body.table || code.body.table == known->body.table) &&
	    was_there(&known->body, session, frame))
		return known;
	return keep_code(node, code);
}

/* Unless code was seen both before and after the sample, the closure must not speak against it. */
static bool is_believable(struct js_heap *heap, const struct reached_frame *frame,
			  const struct body *body)
{
	uint64_t stack_ns = heap->session->stack_ns, info = body->function.info;
	if (has_changed_around(body, heap->session))
		return false;
	if (!info || (body->first_seen_ns <= stack_ns && body->last_seen_ns >= stack_ns))
		return true;
	uint64_t witness = info_of_closure(heap, frame_slot(frame, SLOT_CLOSURE));
	return !witness || witness == info || info_being_called(heap, frame) == info;
}

static struct code *believable_code(struct node_state *node, const struct reached_frame *frame,
				    uint64_t address)
{
	if (!frame->is_generated || node->heap.bytes > 2 * MAX_KEPT_BYTES)
		return NULL;
	struct code *code = find_code(node, frame, address);
	return is_named(code) && is_believable(&node->heap, frame, &code->body) ? code : NULL;
}

static void add_mark(struct runtime_session *session, const char *name, unsigned roles)
{
	arrput(session->calls,
	       ((struct runtime_call){ .function = name, .file = "", .roles = roles }));
}

static void add_calls(struct js_heap *heap, const struct reached_frame *frame, struct body *body,
		      int64_t offset)
{
	struct runtime_session *session = heap->session;
	body->last_closure = frame_slot(frame, SLOT_CLOSURE);
	struct js_position position = position_at(body->positions, offset);
	/* A function is listed after the one that it was inlined into. */
	for (int32_t bound = arrlen(body->inlinings);
	     position.inlining >= 0 && position.inlining < bound;) {
		const struct inlining *inlining = &body->inlinings[bound = position.inlining];
		if (inlining->function.name)
			arrput(session->calls,
			       js_call_at(heap, &inlining->function, position.source));
		else
			add_mark(session, UNKNOWN_FUNCTION, 0);
		arrlast(session->calls).is_inlined = true;
		position = inlining->call;
	}
	arrput(session->calls,
	       js_call_at(heap, &body->function, position.inlining < 0 ? position.source : -1));
}

/* What an interpreted function's frame looks like, also to a built-in that has none of its own. */
static bool has_interpreters_slots(const struct reached_frame *frame)
{
	uint64_t offset = frame_slot(frame, SLOT_OFFSET);
	return small_integer(offset) > 0 && !(uint32_t)offset &&
	       is_object(frame_slot(frame, SLOT_CONTEXT)) &&
	       is_object(frame_slot(frame, SLOT_CLOSURE)) &&
	       frame_slot(frame, SLOT_ARGUMENT_COUNT) <= UINT32_MAX &&
	       is_object(frame_slot(frame, SLOT_BYTECODE));
}

/* The deoptimizer makes frames that return to the start of a built-in, which follows padding. */
bool node_is_planted(struct runtime_session *session, uint64_t pc)
{
	enum {
		BUILTIN_ALIGNMENT = 32,
		PADDING = 0xcc
	};
	uint8_t before;
	return pc % BUILTIN_ALIGNMENT == 0 && session_recall(session, &before, 1, pc - 1) &&
	       before == PADDING;
}

/* One call runs every bytecode's handler. A stripped V8 has no symbol for it. */
static bool returns_to_interpreter(struct runtime_session *session,
				   const struct reached_frame *frame)
{
	static const uint8_t around[] = {
		0xff, 0xd1,		/* call rcx */
		0x4c, 0x8b, 0x65, 0xe0, /* mov r12, [rbp - 32] */
	};
	uint8_t found[sizeof around];
	uint64_t pc = frame->state->registers[REGISTER_PC];
	if (!frame->is_generated && node_is_planted(session, pc))
		return true;
	if (!session_recall(session, found, sizeof found, pc - 2))
		return !frame->is_generated; /* so that the frame is at least marked */
	return memcmp(found, around, sizeof found) == 0;
}

static void expand_interpreted(struct node_state *node, const struct reached_frame *frame)
{
	struct js_heap *heap = &node->heap;
	uint64_t bytecode = frame_slot(frame, SLOT_BYTECODE);
	struct body *body = find_bytecode(node, frame, bytecode);
	/* It is kept as the distance from the tagged pointer. */
	uint64_t bias = heap->layout->bytecode_start - 1;
	int64_t offset = small_integer(frame_slot(frame, SLOT_OFFSET)) - bias;
	if (!body || has_changed_around(body, heap->session) || offset < -1 ||
	    offset >= body->size) {
		if (!frame->is_generated) /* or else a perf map may name it */
			add_mark(heap->session, UNKNOWN_FUNCTION, 0);
		return;
	}
	/* A handler stores its offset in the frame only before it calls. */
	const uint64_t *leaf = frame->state->stack->registers;
	if (leaf[REGISTER_FP] == frame->state->registers[REGISTER_FP] &&
	    leaf[REGISTER_BYTECODE] == bytecode && leaf[REGISTER_OFFSET] - bias < body->size)
		offset = leaf[REGISTER_OFFSET] - bias;
	add_calls(heap, frame, body, offset);
}

static struct node_state *state_of(struct runtime_session *session)
{
	struct node_state *node = session->state;
	if (!node) {
		node = session->state = xcalloc(1, sizeof *node);
		node->heap = (struct js_heap){ .session = session, .layout = &session->plan.node };
	}
	/* The present stack's calls borrow names. */
	if (node->heap.bytes > MAX_KEPT_BYTES && !arrlen(session->calls))
		forget_all(node);
	return node;
}

void node_expand(struct runtime_session *session, const struct reached_frame *frame)
{
	struct node_state *node = state_of(session);
	uint64_t address = frame->state->registers[REGISTER_PC] - frame->is_caller;
	if (address - session->plan.roots[NODE_COLLECTOR] <
	    session->plan.node.root_sizes[NODE_COLLECTOR]) {
		add_mark(session, COLLECTOR_FUNCTION, ROLE_LIBRARY | ROLE_COLLECTOR);
	} else if (frame->is_caller && has_interpreters_slots(frame) &&
		   returns_to_interpreter(session, frame)) {
		expand_interpreted(node, frame);
	} else {
		struct code *code = believable_code(node, frame, address);
		if (code && code->is_pattern)
			add_mark(session, "[regular expression]", ROLE_LIBRARY);
		else if (code)
			add_calls(&node->heap, frame, &code->body, address - code->start);
	}
}

/* `record` is where the frame pointer would be saved. */
static enum runtime_step leave_frame(struct frame_state *state, uint64_t record, bool is_set_up)
{
	uint64_t *registers = state->registers, fp = registers[REGISTER_FP], pc;
	if (!(state->known_registers & REGISTER_BIT(REGISTER_FP)) ||
	    record + sizeof pc < registers[REGISTER_SP] ||
	    (is_set_up && !read_stack(state, record, &fp)) ||
	    !read_stack(state, record + sizeof pc, &pc))
		return STEP_DECLINED;
	registers[REGISTER_FP] = fp;
	registers[REGISTER_PC] = pc;
	registers[REGISTER_SP] = record + 2 * sizeof pc;
	state->known_registers =
		REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);
	return STEP_TAKEN;
}

/* Where the unwinder could not tell from the instructions alone. */
enum runtime_step node_step(struct runtime_session *session, const struct reached_frame *frame)
{
	enum {
		/* Baseline code loads two registers, and then has a built-in set up its frame. */
		LAST_FRAMELESS_OFFSET = 15
	};
	struct node_state *node = state_of(session);
	const uint64_t *registers = frame->state->registers;
	uint64_t pc = registers[REGISTER_PC];
	if (frame->is_caller && !frame->is_generated && node_is_planted(session, pc))
		return leave_frame(frame->state, registers[REGISTER_FP], true);
	const struct code *code = !frame->is_caller ? believable_code(node, frame, pc) : NULL;
	if (!code || code->is_pattern)
		return STEP_DECLINED;
	if (!code->is_baseline)
		return STEP_FRAMED;
	return pc - code->start > LAST_FRAMELESS_OFFSET
		       ? leave_frame(frame->state, registers[REGISTER_FP], true)
		       : leave_frame(frame->state, registers[REGISTER_SP] - sizeof pc, false);
}
