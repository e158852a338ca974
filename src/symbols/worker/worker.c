/* The worker's loop: it serves requests in order until the symbolizer goes. */
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "runtimes/runtimes.h"
#include "runtimes/session.h"
#include "symbols/stack_codec.h"
#include "symbols/symbol.h"
#include "symbols/worker/data_name.h"
#include "symbols/worker/namer.h"

/* A run of slow stacks must not pass for a hang. */
#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)

/* One of them is set. */
struct module {
	struct binary *binary;
	struct jit_file *jit_file;
	struct runtime_session *session;
};

struct space {
	struct region *regions;
	struct jit_file *perf_map, *jitdump;
	struct runtime_session *session;
	struct module last; /* that of the last region */
};

struct worker {
	struct channel requests, debug_files;
	struct binary_host host;
	struct namer namer;
	int kallsyms; /* until it is read */
	struct {
		uint64_t key;
		struct module value;
	} * modules;
	struct {
		uint64_t key;
		struct space value;
	} * spaces;
	struct frame *frames;
	struct runtime_call *calls;
	struct runtime_note hints[MAX_NOTES];
	uint32_t *numbers;
	uint8_t *data_name;
	char last_note[MAX_SESSION_TEXT_BYTES];
};

/* The kernel's overflow id. Asking the name service would load its plug-ins. */
enum {
	NOBODY = 65534
};

/* A user namespace may have no such user, and a container's root no right to change users. */
static bool is_impossible_here(void)
{
	return errno == EINVAL || errno == EPERM;
}

static bool leave_root(void)
{
	return (setgroups(0, NULL) == 0 || is_impossible_here()) &&
	       (setresgid(NOBODY, NOBODY, NOBODY) == 0 || is_impossible_here()) &&
	       (setresuid(NOBODY, NOBODY, NOBODY) == 0 || is_impossible_here());
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capset, &header, none) == 0;
}

/*
 * Gives up root and every capability for good, hides our memory from the user that we become, and
 * ties our life to the parent's. Returns false on failure. Where there is no other user to become,
 * the uid stays.
 */
static bool confine_worker(void)
{
	pid_t parent = getppid();
	if (chdir("/") != 0 || (geteuid() == 0 && !leave_root()) || !drop_capabilities())
		return false;
	/* A change of user resets the last two, so they come after it. */
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
	       prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

static int ask_for_file(void *context, uint64_t module_id, enum wanted_file wanted,
			const char *build_id, const char *name)
{
	struct worker *worker = context;
	uint8_t **request = channel_begin(&worker->requests, REPLY_WANT_FILE);
	put_varint(request, module_id);
	put_varint(request, wanted);
	put_text(request, build_id);
	put_text(request, name);
	channel_end(&worker->requests);
	channel_flush(&worker->requests);

	uint32_t type;
	struct byte_reader body;
	while (!channel_next(&worker->debug_files, 0, &type, &body))
		if (!channel_fill(&worker->debug_files))
			return -1;
	return channel_take_fd(&worker->debug_files);
}

static void send_note(void *context, const char *text)
{
	struct worker *worker = context;
	put_text(channel_begin(&worker->requests, REPLY_NOTE), text);
	channel_end(&worker->requests);
}

static void on_start(struct worker *worker, struct byte_reader *body)
{
	AUTO_CLOSE int fd = channel_take_fd(&worker->requests);
	size_t size = sizeof *worker->host.activity;
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page != MAP_FAILED && ftruncate(fd, size) == 0)
		worker->host.activity = page;
	worker->debug_files.socket = channel_take_fd(&worker->requests);
	if (read_varint(body))
		worker->kallsyms = channel_take_fd(&worker->requests);
}

static void load_kernel_symbols(struct worker *worker)
{
	if (worker->kallsyms >= 0)
		kernel_symbols_init(&worker->namer.kernel, take_fd(&worker->kallsyms));
}

static void on_kernel_symbols(struct worker *worker, struct byte_reader *body)
{
	(void)body;
	load_kernel_symbols(worker);
}

/* NULL if there is no memory to read. */
static struct runtime_session *start_session(struct worker *worker, uint64_t id,
					     struct byte_reader *body)
{
	const uint8_t *plan = read_bytes(body, sizeof(struct runtime_plan));
	int fd = body->failed ? -1 : ask_for_file(worker, id, WANT_MODULE_FILE, "", "");
	if (fd < 0)
		return NULL;
	struct runtime_session *session = xcalloc(1, sizeof *session);
	memcpy(&session->plan, plan, sizeof session->plan);
	session->fd = fd;
	return session;
}

/* Zeros for an id of 0. */
static struct module read_module(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	return hmget(worker->modules, id);
}

static void on_module(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	enum module_kind kind = read_varint(body);
	enum module_access access = read_varint(body);
	const struct runtime_type *runtime = runtime_types[read_varint(body)];
	int fd = read_varint(body) ? channel_take_fd(&worker->requests) : -1;
	const char *path = read_text(body) ?: "", *build_id = read_text(body) ?: "";
	struct module module = { 0 };
	if (kind == MODULE_MEMORY)
		module.session = start_session(worker, id, body);
	else if (kind == MODULE_PERF_MAP || kind == MODULE_JITDUMP)
		module.jit_file = jit_file_create(access == ACCESS_ALL ? &worker->host : NULL, id,
						  path, kind);
	else
		module.binary = binary_create(&worker->host, id, path, access, fd);
	if (module.binary)
		module.binary->runtime = runtime;
	if (kind == MODULE_PERF_MAP) {
		module.jit_file->forked_ns = read_varint(body);
		module.jit_file->parents_map = read_module(worker, body).jit_file;
		module.jit_file->parents_dump = read_module(worker, body).jit_file;
	}
	if (kind == MODULE_RECORDED)
		binary_expect_build_id(module.binary, build_id);
	hmput(worker->modules, id, module);
}

static void on_forget_module(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	struct module module = hmget(worker->modules, id);
	if (module.binary) {
		namer_forget(&worker->namer, module.binary);
		binary_destroy(module.binary);
	} else if (module.jit_file) {
		namer_forget(&worker->namer, module.jit_file);
		jit_file_destroy(module.jit_file);
	} else if (module.session) {
		session_deinit(module.session, runtime_types[module.session->plan.kind]);
		free(module.session);
	}
	map_remove(worker->modules, id);
}

static void on_space(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	struct space space = { 0 };
	space.perf_map = read_module(worker, body).jit_file;
	space.jitdump = read_module(worker, body).jit_file;
	space.session = read_module(worker, body).session;
	while (bytes_left(body)) {
		struct region *region = arraddnptr(space.regions, 1);
		region->start = read_varint(body);
		region->end = read_varint(body);
		region->file_offset = read_varint(body);
		space.last = read_module(worker, body);
		region->binary = space.last.binary;
	}
	hmput(worker->spaces, id, space);
}

static void on_forget_space(struct worker *worker, struct byte_reader *body)
{
	uint64_t id = read_varint(body);
	struct region *regions = hmget(worker->spaces, id).regions;
	arrfree(regions);
	map_remove(worker->spaces, id);
}

static void send_numbers(struct worker *worker, enum stack_end end, size_t user_depth,
			 const uint8_t *data_name)
{
	uint8_t **reply = channel_begin(&worker->requests, REPLY_STACK);
	put_varint(reply, end);
	put_text(reply, (const char *)data_name ?: "");
	put_varint(reply, user_depth);
	array_each(number, worker->numbers)
		put_varint(reply, *number);
	channel_end(&worker->requests);
	array_clear(worker->numbers);
}

/* Many processes may have the same to say. */
static void pass_on_note(struct worker *worker, struct runtime_session *session)
{
	if (!*session->note || strcmp(session->note, worker->last_note) == 0)
		return;
	memcpy(worker->last_note, session->note, sizeof worker->last_note);
	*session->note = 0;
	send_note(worker, worker->last_note);
}

static void pass_on_thread_name(struct worker *worker, const struct runtime_session *session)
{
	uint8_t **reply = channel_begin(&worker->requests, REPLY_THREAD_NAME);
	put_varint(reply, session->thread_id);
	put_text(reply, session->thread_name);
	channel_end(&worker->requests);
}

static void on_stack(struct worker *worker, struct byte_reader *body)
{
	uint64_t space_id = read_varint(body), kernel_addresses[MAX_KERNEL_FRAMES];
	struct space space = hmget(worker->spaces, space_id);
	struct stack_copy stack = { 0 };
	read_stack_copy(body, kernel_addresses, &stack);
	read_hints(body, worker->hints, &stack);
	struct jit_sources jit = { space.perf_map, space.jitdump, stack.time_ns, space.session };
	enum stack_end end = unwind(space.regions, &jit, &stack, &worker->frames);

	struct runtime_calls calls = read_runtime_calls(body, &worker->calls);
	name_user_frames(&worker->namer, worker->frames, end == STACK_WHOLE, &jit, &calls,
			 &worker->numbers);
	if (calls.count && !stack.known_registers)
		end = STACK_WHOLE;
	if (calls.is_cut)
		end = STACK_OVER_LIMIT;
	size_t user_depth = arrlenu(worker->numbers);
	if (stack.kernel_depth)
		load_kernel_symbols(worker);
	name_kernel_frames(&worker->namer, kernel_addresses, stack.kernel_depth, &worker->numbers);
	array_clear(worker->data_name);
	if (space.session && *space.session->object)
		put_text(&worker->data_name, space.session->object);
	else
		put_data_name(&worker->data_name, space.regions, stack.data_address);
	if (space.session)
		pass_on_note(worker, space.session);
	if (space.session && space.session->thread_id)
		pass_on_thread_name(worker, space.session);
	send_numbers(worker, end, user_depth, worker->data_name);
}

static void on_place(struct worker *worker, struct byte_reader *body)
{
	uint64_t space_id = read_varint(body), file_offset = read_varint(body);
	uint64_t address = read_varint(body);
	struct module module = hmget(worker->spaces, space_id).last;
	enum stack_end end = STACK_NO_BINARY;
	if (module.binary) {
		binary_enter(module.binary);
		name_recorded_place(&worker->namer, module.binary, file_offset, address,
				    &worker->numbers);
		if (binary_source(module.binary)->dwarf)
			end = STACK_WHOLE;
		binary_leave(module.binary);
	} else if (module.jit_file) {
		name_recorded_generated_code(&worker->namer, module.jit_file, address,
					     &worker->numbers);
	}
	send_numbers(worker, end, arrlenu(worker->numbers), NULL);
}

static void (*const handlers[])(struct worker *, struct byte_reader *) = {
	[REQUEST_START] = on_start,   [REQUEST_KERNEL_SYMBOLS] = on_kernel_symbols,
	[REQUEST_MODULE] = on_module, [REQUEST_FORGET_MODULE] = on_forget_module,
	[REQUEST_SPACE] = on_space,   [REQUEST_FORGET_SPACE] = on_forget_space,
	[REQUEST_STACK] = on_stack,   [REQUEST_PLACE] = on_place,
};

static void serve_what_came(struct worker *worker)
{
	uint64_t flushed_ns = monotonic_ns();
	uint32_t type;
	struct byte_reader body;
	while (channel_next(&worker->requests, SIZE_MAX, &type, &body)) {
		if (type < COUNT_OF(handlers))
			handlers[type](worker, &body);
		if (monotonic_ns() - flushed_ns > FLUSH_INTERVAL_NS) {
			channel_flush(&worker->requests);
			flushed_ns = monotonic_ns();
		}
	}
	channel_flush(&worker->requests);
}

int symbolizer_worker_main(void)
{
	if (!confine_worker())
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, "dwell-symbols");
	struct worker_activity unshared;
	struct worker worker = {
		.requests = { .socket = STDIN_FILENO, .accepts_fds = true },
		.debug_files = { .socket = -1, .accepts_fds = true },
		.host = { &worker, ask_for_file, &unshared, send_note },
		.namer.channel = &worker.requests,
		.kallsyms = -1,
	};
	while (channel_fill(&worker.requests))
		serve_what_came(&worker);
	/* Taking down large tables would only delay the end. */
	_exit(EXIT_SUCCESS);
}
