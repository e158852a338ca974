#include "capture/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/containers.h"

#define FLOOR_WITHOUT_REQUESTS "no-requests"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"bpf_object_start: .incbin \"" BPF_OBJECT_PATH "\"\n"
	"bpf_object_end:\n"
	".popsection");
/* Hidden, as on arm64 a GOT entry cannot tell two local labels in one section apart. */
extern __attribute__((visibility("hidden"))) const char bpf_object_start[], bpf_object_end[];

/* libbpf says a great deal; DWELL_DEBUG_BPF=1 shows it. */
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("DWELL_DEBUG_BPF") ? vfprintf(stderr, format, args)
								  : 0;
}

/* A power of two, with room for several of the largest stacks. */
static uint32_t ring_bytes(const struct capture_options *options)
{
	uint64_t wanted = options->buffer_bytes;
	if (!wanted) {
		wanted = MIN((uint64_t)sysconf(_SC_NPROCESSORS_ONLN), 256) << 20;
		wanted = MAX(MAX(wanted, 16 << 20), options->stack_limit_bytes * UINT64_C(8));
	}
	uint32_t bytes = 64 << 10;
	while (bytes < wanted && bytes < 1 << 30)
		bytes *= 2;
	return bytes;
}

static struct error *read_floor(enum floor *floor)
{
	const char *name = getenv("DWELL_BPF_FLOOR") ?: "";
	*floor = strcmp(name, "empty") == 0    ? FLOOR_EMPTY
		 : strcmp(name, "totals") == 0 ? FLOOR_TOTALS
					       : FLOOR_NONE;
	if (*name && !*floor && strcmp(name, FLOOR_WITHOUT_REQUESTS) != 0)
		return error_new("DWELL_BPF_FLOOR must be empty, totals or no-requests, not '%s'",
				 name);
	return NULL;
}

static void configure_counting(struct bpf_object *object, const struct counting_settings *counting)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "counted_events"),
				 MAX(1, counting->events * libbpf_num_possible_cpus()));
	if (counting->events)
		bpf_map__set_max_entries(
			bpf_object__find_map_by_name(object, "late_counts"),
			bpf_map__max_entries(bpf_object__find_map_by_name(object, "late_reports")));
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "flush_counters"),
				  counting->events);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_hit"),
				  counting->has_hits && !counting->hits_are_of_tracepoint);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_tracepoint_hit"),
				  counting->has_hits && counting->hits_are_of_tracepoint);
}

bool floor_omits_requests(void)
{
	return strcmp(getenv("DWELL_BPF_FLOOR") ?: "", FLOOR_WITHOUT_REQUESTS) == 0;
}

unsigned chosen_request_hooks(const struct programs *programs,
			      const struct capture_options *options)
{
	bool is_wanted = options->wants_requests && !programs->floor && !floor_omits_requests();
	return is_wanted ? programs->support.request_hooks : 0;
}

static void choose_request_hooks(const struct programs *programs,
				 const struct capture_options *options)
{
	struct bpf_object *object = programs->object;
	unsigned set = chosen_request_hooks(programs, options);
	for (size_t i = 0; request_hooks[i].program; i++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(object, request_hooks[i].program),
			request_hooks[i].sets & set);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "sweep_connections"),
				  set);
	const char *const large_maps[] = { "connections", "histograms", "early_arrivals" };
	for (size_t i = 0; !set && i < COUNT_OF(large_maps); i++)
		bpf_map__set_max_entries(bpf_object__find_map_by_name(object, large_maps[i]), 1);
}

static struct error *configure(struct programs *programs, const struct capture_options *options,
			       const struct counting_settings *counting)
{
	static const enum selection selections[] = {
		[TARGET_COMMAND] = SELECT_COMMAND,
		[TARGET_PROCESSES] = SELECT_PROCESSES,
		[TARGET_CGROUP] = SELECT_CGROUP,
		[TARGET_ALL] = SELECT_ALL,
	};
	struct stat pid_namespace, cgroup = { 0 };
	if (options->cgroup_folder && stat(options->cgroup_folder, &cgroup) < 0)
		return error_errno(errno, "cannot read %s", options->cgroup_folder);
	if (stat("/proc/self/ns/pid", &pid_namespace) < 0)
		return error_errno(errno, "cannot read /proc/self/ns/pid");
	struct settings settings = {
		.cgroup_id = cgroup.st_ino,
		.slow_request_ns = MIN(options->slow_request_ns ?: UINT64_MAX, SLOW_REQUEST_NS),
		.pid_namespace = pid_namespace.st_ino,
		.selection = selections[options->target],
		.floor = programs->floor,
		.command_pid = options->target == TARGET_COMMAND ? options->pids[0] : 0,
		.recorder_pid = getpid(),
		.stack_limit_bytes = options->stack_limit_bytes,
		.ring_bytes = ring_bytes(options),
		.descendants = options->descendants,
		.arguments = options->arguments,
		.has_timeline = options->timeline != TIMELINE_OFF && !programs->floor,
		.timeline_has_budget = options->timeline == TIMELINE_AUTO,
		.stacks_at_system_call_exit = programs->support.resume_hook->is_at_system_call_exit,
		.has_casts = programs->support.has_casts,
		.counting = *counting,
	};

	struct bpf_object *object = programs->object;
	bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.settings"),
				   &settings, sizeof settings);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "ring"), settings.ring_bytes);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "chosen_pids"),
				 options->pid_count + 1);
	for (const struct resume_hook *hook = resume_hooks; hook->program; hook++)
		bpf_program__set_autoload(bpf_object__find_program_by_name(object, hook->program),
					  hook == programs->support.resume_hook);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_cgroup_move"),
				  options->target == TARGET_CGROUP);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_page_fault"),
				  HAS_PAGE_FAULT_TRACEPOINT);
	for (size_t i = 0; uring_hooks[i].program; i++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(object, uring_hooks[i].program),
			!programs->floor && programs->support.uring_hooks >> i & 1);
	configure_counting(object, counting);
	choose_request_hooks(programs, options);
	return NULL;
}

static struct error *load(struct programs *programs, const struct capture_options *options)
{
	struct bpf_object *object = programs->object;
	int status = bpf_object__load(object);
	if (status < 0)
		return error_new("this kernel rejects dwell's BPF programs: %s\n"
				 "Run with DWELL_DEBUG_BPF=1 to see why.",
				 strerror(-status));

	int chosen_pids = bpf_object__find_map_fd_by_name(object, "chosen_pids");
	for (size_t i = 0; i < options->pid_count; i++)
		if (bpf_map_update_elem(chosen_pids, &options->pids[i], &(uint8_t){ 1 }, 0) < 0)
			return error_errno(errno, "cannot give the pids to the kernel");

	void *shared = mmap(NULL, sizeof *programs->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_object__find_map_fd_by_name(object, ".bss"), 0);
	if (shared == MAP_FAILED)
		return error_errno(errno, "cannot map the BPF programs' memory");
	programs->shared = shared;
	LIBBPF_OPTS(bpf_test_run_opts, once);
	bpf_prog_test_run_opts(
		bpf_program__fd(bpf_object__find_program_by_name(object, "find_kernel_functions")),
		&once);
	programs->ring_fd = bpf_object__find_map_fd_by_name(object, "ring");
	programs->late_reports_fd = bpf_object__find_map_fd_by_name(object, "late_reports");
	programs->cpu_clock_fd =
		bpf_program__fd(bpf_object__find_program_by_name(object, "on_cpu_clock"));
	programs->counted_events_fd = bpf_object__find_map_fd_by_name(object, "counted_events");
	programs->late_counts_fd = bpf_object__find_map_fd_by_name(object, "late_counts");
	programs->hit_fd = bpf_program__fd(bpf_object__find_program_by_name(object, "on_hit"));
	programs->tracepoint_hit_fd =
		bpf_program__fd(bpf_object__find_program_by_name(object, "on_tracepoint_hit"));
	programs->flush_fd =
		bpf_program__fd(bpf_object__find_program_by_name(object, "flush_counters"));
	return NULL;
}

static struct error *open_and_load(struct programs *programs, const struct capture_options *options,
				   const struct counting_settings *counting)
{
	LIBBPF_OPTS(bpf_object_open_opts, open_options, .object_name = "dwell");
	programs->object = bpf_object__open_mem(bpf_object_start, bpf_object_end - bpf_object_start,
						&open_options);
	if (!programs->object)
		return error_errno(errno, "cannot open dwell's BPF programs");
	TRY(configure(programs, options, counting));
	return load(programs, options);
}

struct error *programs_init(struct programs *programs, const struct capture_options *options,
			    const struct counting_settings *counting)
{
	*programs = (struct programs){ 0 };
	libbpf_set_print(print_libbpf);
	TRY(read_floor(&programs->floor));
	TRY(check_bpf_support(&programs->support));
	struct error *error = open_and_load(programs, options, counting);
	if (!error || !options->wants_requests || !programs->support.request_hooks)
		return error;
	/* A kernel that rejects the request hooks can still record the rest. */
	error_destroy(error);
	bpf_object__close(programs->object);
	programs->support.request_hooks = 0;
	return open_and_load(programs, options, counting);
}

static struct error *attach(struct programs *programs, const char *name)
{
	struct bpf_program *program = bpf_object__find_program_by_name(programs->object, name);
	if (!bpf_program__autoload(program))
		return NULL;
	struct bpf_link *link = bpf_program__type(program) == BPF_PROG_TYPE_KPROBE
					? bpf_program__attach_kprobe(
						  program, false, programs->support.probed_symbol)
					: bpf_program__attach(program);
	if (!link)
		return error_errno(errno, "cannot attach the BPF program %s", name);
	arrput(programs->links, link);
	return NULL;
}

struct error *programs_attach(struct programs *programs)
{
	TRY(attach(programs, "on_sweep"));
	programs->sweep_link_fd = bpf_link__fd(programs->links[0]);
	for (size_t i = 0; uring_hooks[i].program; i++)
		TRY(attach(programs, uring_hooks[i].program));
	/* Those that open accounts come last, so that no account misses a switch. */
	const char *const names[] = { programs->support.resume_hook->program,
				      "on_switch",
				      "on_waking",
				      "on_page_fault",
				      "on_exec",
				      "on_fork",
				      "on_cgroup_move" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		TRY(attach(programs, names[i]));
	return NULL;
}

const char *programs_caveat(const struct programs *programs)
{
	if (programs->floor == FLOOR_EMPTY)
		return "DWELL_BPF_FLOOR=empty is set: the hooks did nothing, so these times mean "
		       "nothing.";
	if (programs->floor == FLOOR_TOTALS)
		return "DWELL_BPF_FLOOR=totals is set, so there are no stacks and no timeline.";
	if (!programs->support.resume_hook->is_at_system_call_exit)
		return NULL;
	return "This kernel has no hook at the end of a switch, so a thread that was preempted or "
	       "took a page fault shows only its innermost function.";
}

void programs_deinit(struct programs *programs)
{
	while (arrlen(programs->links))
		bpf_link__destroy(arrpop(programs->links));
	arrfree(programs->links);
	if (programs->shared)
		munmap(programs->shared, sizeof *programs->shared);
	bpf_object__close(programs->object);
	free(programs->support.probed_symbol);
}
