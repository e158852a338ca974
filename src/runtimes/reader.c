#include "runtimes/reader.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/containers.h"

enum {
	MAX_CODES_BYTES = 32 << 20, /* past that, all are forgotten, and read again as they come */
	MAX_WALKS = 12,
	MAX_TASKS_READ = 64,
	MAX_TASKS_GLANCED_AT = 2048,
	POLL_DETAIL = 2, /* see struct census_poll */
	THOROUGH_DETAIL = 1024,
	/* The evaluator's native frame is nearly always this close to a wait. */
	COMPARED_STACK_BYTES = 8192,
};

struct runtime_process {
	pid_t key;
	struct runtime_plan plan;
	char *own_package;
	struct runtime_thread {
		uint64_t key; /* its thread pointer, which a later thread may get again */
		uint64_t callers_key, state;
	} * threads;
	struct task_census census;
};

static bool read_process(const struct target_memory *memory, void *to, size_t size,
			 uint64_t address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec remote = { (void *)address, size }, local = { to, size };
	return process_vm_readv(memory->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static struct runtime_process *find_process(struct runtime_reader *reader, pid_t pid)
{
	return hmgetp_null(reader->processes, pid);
}

static void add_process(struct runtime_reader *reader, struct runtime_process process)
{
	reader->walk = reader->walk ?: xcalloc(1, sizeof *reader->walk);
	hmputs(reader->processes, process);
	if (reader->follow)
		reader->follow(reader->context, process.key, &process.plan);
}

bool runtime_reader_map(struct runtime_reader *reader, pid_t pid, const struct mapping *mapping,
			const struct runtime_image *image)
{
	uint64_t distance = image->code_offset - mapping->file_offset;
	const struct runtime_process *known = find_process(reader, pid);
	if (!image->plan.kind || distance >= mapping->end - mapping->start ||
	    (known && known->plan.kind <= image->plan.kind))
		return false;
	runtime_reader_forget(reader, pid);
	struct runtime_process process = { .key = pid, .plan = image->plan };
	arc4random_buf(&process.plan.id, sizeof process.plan.id);
	uint64_t bias = mapping->start + distance - image->code_address;
	for (size_t i = 0; i < COUNT_OF(process.plan.roots); i++)
		process.plan.roots[i] += bias;
	add_process(reader, process);
	return true;
}

void runtime_reader_fork(struct runtime_reader *reader, pid_t parent, pid_t child)
{
	if (parent == child)
		return;
	runtime_reader_forget(reader, child);
	const struct runtime_process *origin = find_process(reader, parent);
	if (!origin)
		return;
	char *own_package = origin->own_package ? xstrdup(origin->own_package) : NULL;
	add_process(reader,
		    (struct runtime_process){ child, origin->plan, .own_package = own_package });
}

void runtime_reader_forget(struct runtime_reader *reader, pid_t pid)
{
	struct runtime_process *process = find_process(reader, pid);
	if (!process)
		return;
	free(process->own_package);
	hmfree(process->threads);
	task_census_deinit(&process->census);
	map_remove(reader->processes, pid);
	if (reader->follow)
		reader->follow(reader->context, pid, NULL);
}

const struct runtime_plan *runtime_reader_plan(struct runtime_reader *reader, pid_t pid)
{
	const struct runtime_process *process = find_process(reader, pid);
	return process ? &process->plan : NULL;
}

void runtime_reader_deinit(struct runtime_reader *reader)
{
	reader->follow = NULL;
	while (hmlen(reader->processes))
		runtime_reader_forget(reader, reader->processes[0].key);
	hmfree(reader->processes);
	codes_clear(&reader->codes);
	free(reader->walk);
	arrfree(reader->calls);
	arrfree(reader->holder_calls);
}

/* One thread, for the length of one call. */
struct reading {
	struct runtime_reader *reader;
	struct runtime_process *process;
	const struct runtime_type *type;
	struct read_thread thread;
	struct target_memory memory;
};

static bool begin_reading(struct runtime_reader *reader, struct read_thread thread,
			  struct reading *reading)
{
	struct runtime_process *process = find_process(reader, thread.pid);
	if (!process)
		return false;
	reader->walk->plan = process->plan;
	/* By its tid, since a process's first thread may have gone. */
	*reading = (struct reading){ reader,
				     process,
				     runtime_types[process->plan.kind],
				     thread,
				     { reader->read ?: read_process, thread.tid } };
	return true;
}

static struct runtime_thread *remember_thread(const struct reading *reading, uint64_t pointer)
{
	struct runtime_thread **threads = &reading->process->threads;
	if (hmlen(*threads) > MAX_RUNTIME_THREADS)
		hmfree(*threads);
	if (hmgeti(*threads, pointer) < 0)
		hmputs(*threads, (struct runtime_thread){ .key = pointer });
	struct runtime_thread *thread = hmgetp(*threads, pointer);
	thread->callers_key = reading->thread.key;
	return thread;
}

/* Reading the thread pointer takes a stop, but glibc registers a list that lies beside it. */
static struct runtime_thread *locate_thread(const struct reading *reading)
{
	uint64_t list = 0, size;
	syscall(SYS_get_robust_list, reading->thread.tid, &list, &size);
	return list ? remember_thread(reading, list) : NULL;
}

/* Without the innermost position: a running thread moves on within that function. */
static uint64_t hash_walk(const struct runtime_notes *notes)
{
	uint64_t hash = 1;
	for (size_t i = 0; i < notes->own_count; i++) {
		uint64_t call[] = { notes->notes[i].key, i ? notes->notes[i].position : 0 };
		hash = XXH3_64bits_withSeed(call, sizeof call, hash);
	}
	return hash;
}

/*
 * Of the task, or with 0 of the thread. NULL if too few walks agree. Unless the first two do, calls
 * change faster than they are read, and two walks may be torn alike by chance. Then it takes three.
 */
static const struct runtime_notes *walk_until_agreed(const struct reading *reading, uint64_t task)
{
	struct runtime_walk *walk = reading->reader->walk;
	uint64_t hashes[MAX_WALKS] = { 0 };
	for (int attempt = 0; attempt < MAX_WALKS; attempt++) {
		if (task)
			reading->type->walk_task(&reading->memory, walk, task);
		else
			reading->type->walk(&reading->memory, walk);
		/* To wait for a running task to park would count its time as parked. */
		if (walk->notes.end == WALK_TORN && task)
			return NULL;
		if (walk->notes.end == WALK_TORN)
			continue;
		hashes[attempt] = hash_walk(&walk->notes);
		int alike = 0;
		for (int i = 0; i <= attempt; i++)
			alike += hashes[i] == hashes[attempt];
		if (alike == (attempt == 1 ? 2 : 3))
			return &walk->notes;
	}
	return NULL;
}

static struct runtime_walk *aim_walk(const struct reading *reading,
				     const struct runtime_thread *thread)
{
	struct runtime_walk *walk = reading->reader->walk;
	walk->notes.thread_pointer = thread->key;
	walk->thread = thread->state;
	return walk;
}

static const struct runtime_notes *walk_now(const struct reading *reading,
					    struct runtime_thread *thread, uint64_t waited_address)
{
	struct runtime_walk *walk = aim_walk(reading, thread);
	walk->waited_address = waited_address;
	const struct runtime_notes *notes = walk_until_agreed(reading, 0);
	thread->state = walk->thread;
	return notes;
}

/*
 * Two waits in different functions of a script can have the same sp and pc. But the evaluator has
 * its frame and its instruction on the native stack, so that would differ.
 */
static bool is_unchanged(const struct reading *reading, const struct stack_copy *stack)
{
	const struct stack_segment *copy = &stack->segments[0];
	uint64_t sp = stack->registers[REGISTER_SP], below = sp - copy->address;
	if (below >= copy->size)
		return false;
	uint8_t now[COMPARED_STACK_BYTES];
	size_t size = MIN(copy->size - below, sizeof now);
	return reading->memory.read(&reading->memory, now, size, sp) &&
	       memcmp(now, copy->bytes + below, size) == 0;
}

/* Where the thread was is no longer known, but which lock it waited for still is. */
static const struct runtime_notes *identify_lock(const struct reading *reading, uint64_t address)
{
	struct runtime_walk *walk = reading->reader->walk;
	walk->waited_address = address;
	reading->type->walk(&reading->memory, walk);
	walk->notes.holder_id = 0;
	walk->notes.end = walk->notes.holder_end = WALK_TORN;
	return &walk->notes;
}

static const struct runtime_notes *walk_if_unchanged(const struct reading *reading,
						     const struct stack_copy *stack)
{
	if (!reading->type->walk)
		return NULL;
	struct runtime_thread *thread = locate_thread(reading);
	const struct runtime_notes *notes = thread && is_unchanged(reading, stack)
						    ? walk_now(reading, thread, stack->data_address)
						    : NULL;
	if (notes && is_unchanged(reading, stack))
		return notes;
	return stack->data_address ? identify_lock(reading, stack->data_address) : NULL;
}

/* What an engine could not copy, since a page was absent or the ring full, is read now. */
static struct known_code *code_of(const struct reading *reading, const struct runtime_note *note)
{
	struct runtime_reader *reader = reading->reader;
	struct known_code *code = codes_find(&reader->codes, note->key);
	if (!code && reading->type->copy_code(&reading->memory, reader->walk, note))
		code = codes_add(&reader->codes, &reader->walk->code);
	return code;
}

static struct runtime_call describe_call(const struct reading *reading,
					 const struct runtime_note *note)
{
	const struct runtime_process *process = reading->process;
	struct known_code *code = code_of(reading, note);
	if (!code)
		return (struct runtime_call){ .function = UNKNOWN_FUNCTION, .file = "" };
	if (reading->type->line_at && (!code->has_line || code->position != note->position))
		code->line = reading->type->line_at(
			&process->plan, byte_reader_of(code->table, arrlenu(code->table)),
			code->first_line, note->position);
	if (reading->type->roles_of_file &&
	    (!code->has_roles || code->own_package != process->own_package))
		code->roles = reading->type->roles_of_file(code->file, process->own_package);
	code->has_line = code->has_roles = true;
	code->position = note->position;
	code->own_package = process->own_package;
	return (struct runtime_call){ .code = code->key,
				      .function = code->function,
				      .file = code->file,
				      .line = code->line,
				      .roles = code->roles };
}

struct walked_stack {
	const struct runtime_note *notes;
	size_t count;
	enum walk_end end;
	bool is_collecting;
};

static void list_calls(const struct reading *reading, struct walked_stack stack,
		       struct runtime_call **calls)
{
	array_clear(*calls);
	if (stack.is_collecting)
		arrput(*calls, ((struct runtime_call){ .function = COLLECTOR_FUNCTION,
						       .file = "",
						       .roles = ROLE_LIBRARY | ROLE_COLLECTOR }));
	size_t anchored = 0;
	for (size_t i = 0; i < stack.count; i++) {
		if (stack.notes[i].key)
			arrput(*calls, describe_call(reading, &stack.notes[i]));
		for (; !stack.notes[i].key && anchored < arrlenu(*calls); anchored++)
			(*calls)[anchored].anchor = stack.notes[i].address;
	}
}

static struct runtime_calls describe_stack(const struct reading *reading, struct walked_stack stack,
					   struct runtime_call **calls)
{
	struct runtime_process *process = reading->process;
	if (stack.end == WALK_TORN || !reading->type->copy_code)
		return (struct runtime_calls){ 0 };
	list_calls(reading, stack, calls);
	if (reading->type->find_own_package && !process->own_package && stack.end == WALK_WHOLE &&
	    arrlen(*calls)) {
		process->own_package = reading->type->find_own_package(*calls, arrlenu(*calls));
		if (process->own_package)
			list_calls(reading, stack, calls);
	}
	return (struct runtime_calls){ *calls, arrlenu(*calls), process->plan.kind,
				       stack.end == WALK_CUT };
}

static struct runtime_calls describe_own(const struct reading *reading,
					 const struct runtime_notes *notes)
{
	struct walked_stack own = { notes->notes, notes->own_count, notes->end,
				    notes->is_collecting && !notes->holder_id };
	return describe_stack(reading, own, &reading->reader->calls);
}

static struct runtime_lock describe_lock(const struct reading *reading,
					 const struct runtime_notes *notes)
{
	struct runtime_lock lock = { .name = reading->type->global_lock };
	map_each(thread, reading->process->threads)
		if (is_id_of_thread(notes->holder_id, thread->key))
			lock.holder_key = thread->callers_key;
	struct walked_stack holder = { notes->notes + notes->own_count,
				       notes->count - notes->own_count, notes->holder_end,
				       notes->is_collecting };
	lock.holder_calls = describe_stack(reading, holder, &reading->reader->holder_calls);
	return lock;
}

/* They may be those of any process. */
static void add_codes(struct runtime_reader *reader, struct runtime_code *const *codes,
		      size_t count)
{
	if (reader->codes.bytes > MAX_CODES_BYTES)
		codes_clear(&reader->codes);
	for (size_t i = 0; i < count; i++)
		codes_add(&reader->codes, codes[i]);
}

struct runtime_lock runtime_reader_add_calls(struct runtime_reader *reader,
					     struct read_thread thread, struct stack_copy *stack)
{
	add_codes(reader, stack->new_codes, stack->new_code_count);
	struct reading reading;
	if (!begin_reading(reader, thread, &reading))
		return (struct runtime_lock){ 0 };
	const struct runtime_notes *notes = stack->notes;
	if (notes && notes->plan_id == reading.process->plan.id)
		remember_thread(&reading, notes->thread_pointer);
	else
		notes = walk_if_unchanged(&reading, stack);
	if (!notes)
		return (struct runtime_lock){ 0 };
	stack->calls = describe_own(&reading, notes);
	if (!reading.type->copy_code && notes->end != WALK_TORN) {
		stack->hints = notes->notes;
		stack->hint_count = notes->own_count;
	}
	return notes->awaits_global_lock && stack->data_address ? describe_lock(&reading, notes)
								: (struct runtime_lock){ 0 };
}

const struct runtime_notes *runtime_reader_walk_running(struct runtime_reader *reader,
							struct read_thread thread)
{
	struct reading reading;
	struct runtime_thread *located = begin_reading(reader, thread, &reading) &&
							 reading.type->walk &&
							 !reading.type->has_native_frames
						 ? locate_thread(&reading)
						 : NULL;
	if (located && !walk_now(&reading, located, 0))
		reader->walk->notes.end = WALK_TORN;
	return located ? &reader->walk->notes : NULL;
}

const struct runtime_notes *runtime_reader_walk_blocked(struct runtime_reader *reader,
							struct read_thread thread,
							uint64_t waited_address)
{
	struct reading reading;
	struct runtime_thread *located = begin_reading(reader, thread, &reading) &&
							 reading.type->walk &&
							 !reading.type->has_native_frames
						 ? locate_thread(&reading)
						 : NULL;
	if (!located)
		return NULL;
	struct runtime_walk *walk = aim_walk(&reading, located);
	walk->waited_address = waited_address;
	reading.type->walk(&reading.memory, walk);
	located->state = walk->thread;
	return &walk->notes;
}

/* Leaves at most so many in the array, in random order. Returns how many each stands for. */
static double draw_tasks(uint64_t **array, size_t most)
{
	uint64_t *tasks = *array;
	size_t count = arrlenu(tasks), chosen = MIN(count, most);
	if (!chosen)
		return 0;
	/* Each call of arc4random() is a system call. */
	unsigned short seed[3];
	arc4random_buf(seed, sizeof seed);
	for (size_t i = 0; i < chosen; i++) {
		uint64_t *drawn = &tasks[i + nrand48(seed) % (count - i)], task = *drawn;
		*drawn = tasks[i];
		tasks[i] = task;
	}
	arrsetlen(*array, chosen);
	return (double)count / chosen;
}

static void visit_native_tasks(const struct reading *reading, bool is_thorough, task_visitor *visit,
			       void *context)
{
	AUTO_ARRAY uint64_t *tasks = NULL;
	reading->type->list_tasks(&reading->memory, reading->reader->walk, &tasks);
	double scale = draw_tasks(&tasks, is_thorough ? SIZE_MAX : MAX_TASKS_GLANCED_AT);
	task_census_take(&reading->process->census,
			 &(struct census_poll){ reading->type, &reading->process->plan,
						&reading->memory, tasks, scale,
						is_thorough ? THOROUGH_DETAIL : POLL_DETAIL, visit,
						context });
}

static bool visit_walked_tasks(const struct reading *reading, task_visitor *visit, void *context)
{
	add_codes(reading->reader, NULL, 0);
	struct runtime_thread *located = locate_thread(reading);
	AUTO_ARRAY uint64_t *tasks = NULL;
	if (!located)
		return false;
	reading->type->list_tasks(&reading->memory, aim_walk(reading, located), &tasks);
	located->state = reading->reader->walk->thread;
	struct polled_task polled = { .stands_for = draw_tasks(&tasks, MAX_TASKS_READ) };
	array_each(task, tasks) {
		const struct runtime_notes *notes = walk_until_agreed(reading, *task);
		if (!notes || !notes->count)
			continue;
		polled.stack.calls = describe_own(reading, notes);
		visit(context, &polled);
	}
	return tasks;
}

bool runtime_reader_visit_tasks(struct runtime_reader *reader, struct read_thread thread,
				bool is_thorough, task_visitor *visit, void *context)
{
	struct reading reading;
	if (!begin_reading(reader, thread, &reading) || !reading.process->plan.has_tasks ||
	    !reading.type->list_tasks)
		return false;
	if (!reading.type->copy_task)
		return visit_walked_tasks(&reading, visit, context);
	if (thread.tid == thread.pid)
		visit_native_tasks(&reading, is_thorough, visit, context);
	return true;
}
