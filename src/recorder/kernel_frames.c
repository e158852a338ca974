#include "recorder/kernel_frames.h"

#include <fnmatch.h>

#include "base/containers.h"

/* In each table the first row that fits counts. The last has no pattern, and the value 0. */
struct hint {
	const char *pattern; /* extended, of fnmatch() */
	uint8_t value;
	const char *name;
};

/* clang-format off */
static const struct hint kind_hints[] = {
	{ "@(do_signal_stop|ptrace_stop|do_freezer_trap|__refrigerator)", .value = KIND_STOPPED },
	{ "@(handle_mm_fault|*exc_page_fault)", .value = KIND_PAGE_FAULT },
	{ "@(fifo_open|wait_for_partner|pipe_wait_*|*pipe_read|*pipe_write)", .value = KIND_PIPE },
	{ "@(sk_wait_data|sk_stream_wait_*)", .value = KIND_NETWORK },
	{ "@(n_tty_*|tty_wait_until_sent)", .value = KIND_TERMINAL },
	{ "@(io_schedule*|jbd2_log_wait_commit)", .value = KIND_DISK },
	{ "do_nanosleep", .value = KIND_SLEEP },
	{ "wait_for_vfork_done", .value = KIND_CHILD },
	{ "@(rwsem_down_*|__mutex_lock*|percpu_rwsem_wait)", .value = KIND_LOCK },
	{ 0 },
};

enum { SLOW_PATH = 1, ONLY_IF_BLOCKED /* it also runs when memory is plentiful */ };

static const struct hint memory_hints[] = {
	{ "@(try_to_free_pages|__alloc_pages_direct_reclaim|throttle_direct_reclaim|?(__)node_reclaim)",
	  SLOW_PATH, "direct reclaim" },
	{ "@(try_to_compact_pages|__alloc_pages_direct_compact)", SLOW_PATH, "compaction" },
	{ "*@(softleaf|migration)_entry_wait*", ONLY_IF_BLOCKED, "page migration" },
	{ "do_swap_page", ONLY_IF_BLOCKED, "swap-in" },
	{ "@(swapin_readahead|swapin_sync|swap_read_folio|swap_readpage|shmem_swapin*)",
	  SLOW_PATH, "swap-in" },
	{ "@(try_to_free_mem_cgroup_pages|*mem_cgroup_handle_over_high|mem_cgroup_out_of_memory)",
	  SLOW_PATH, "cgroup memory limit" },
	{ "@(try_charge_memcg|mem_cgroup_oom_synchronize)", ONLY_IF_BLOCKED, "cgroup memory limit" },
	{ "balance_dirty_pages*", ONLY_IF_BLOCKED, "dirty-page throttling" },
	{ "__alloc_pages_slowpath", ONLY_IF_BLOCKED, "direct reclaim" },
	{ 0 },
};

enum { SLEEPING = 1, LOCKS_FILE, LOCKS_OTHER };

/*
 * A lock goes by the function that takes it, which must sleep for nothing else. The stack of an
 * open wait begins there, as does a wait channel: the kernel leaves out how it sleeps.
 */
static const struct hint lock_hints[] = {
	{ "@(?(__|rt_mutex_)schedule?(_preempt_disabled|_timeout)|finish_task_switch*|__switch_to|rwsem_down_*|"
	  "?(__)down_@(read|write)*|?(__)mutex_lock*|?(__)percpu_down_*|percpu_rwsem_wait)",
	  .value = SLEEPING },
	{ "@(mmap_@(read|write)_lock*|lock_mm_and_find_vma|do_user_addr_fault|vm_mmap_pgoff|"
	  "__vm_munmap|do_mprotect_pkey|*_sys_brk|*_sys_mremap|do_mremap|do_madvise|madvise_lock|"
	  "__mm_populate|do_mlock|exit_mm?(ap)|__access_remote_vm)", LOCKS_OTHER, "mmap_lock" },
	{ "__vma_@(start_write|enter_locked|start_exclude_readers)", LOCKS_OTHER, "vm_lock" },
	{ "@(lookup_slow|walk_component|open_last_lookups|path_openat|filename_create|?(__)start_dirop|"
	  "do_unlinkat|do_rmdir|vfs_unlink|iterate_dir|do_truncate|ch@(mod|own)_common|"
	  "ext4_buffered_write_iter|@(generic|shmem)_file_write_iter|btrfs_inode_lock)",
	  LOCKS_FILE, "i_rwsem" },
	{ "?(__)fdget_pos", LOCKS_FILE, "f_pos_lock" },
	{ "__break_lease", LOCKS_FILE, "lease" },
	{ "rtnl_lock*", LOCKS_OTHER, "rtnl_mutex" },
	{ "cgroup_kn_lock_live", LOCKS_OTHER, "cgroup_mutex" },
	{ "cgroup_@(can_fork|css_set_fork|threadgroup_change_begin)",
	  LOCKS_OTHER, "cgroup_threadgroup_rwsem" },
	{ 0 },
};

enum { LOOKING_UP = 1, HAS_FOUND, NOT_STORAGE };

/* Of a call that takes a path. */
static const struct hint path_hints[] = {
	{ "*@(lookup|walk|revalidate|permission|atomic_open|parentat)*", .value = LOOKING_UP },
	{ "@(vfs_@(open|getattr*|unlink|rmdir|rename|truncate|readlink)|do_dentry_open|notify_change|"
	  "iput)", .value = HAS_FOUND },
	{ "@(sched_exec|stop_one_cpu|de_thread|synchronize_rcu*|__wait_rcu_gp|expand_files|chrdev_open|"
	  "fanotify_*|*seccomp*)", .value = NOT_STORAGE },
	{ 0 },
};

/* Beyond the wakers: frames that say on whose behalf the kernel acts. */
enum { DEFERRED_WORK = WAKER_TYPE_COUNT, LOCAL_SENDER, SIGNAL_SENDER };

static const struct hint waker_hints[] = {
	{ "@(*hrtimer_run_queues|hrtimer_wakeup|hrtimer_interrupt|*run_timer*|call_timer_fn)",
	  .value = WAKER_TIMER },
	{ "@(blk_*_request*|blk_done_softirq|bio_endio|*_end_io*|*_endio*|nvme_irq|virtblk_done)",
	  .value = WAKER_DISK },
	{ "@(net_[rt]x_action|tcp_*timer*|*napi_poll*)", .value = WAKER_NETWORK },
	{ "@(*do_softirq*|handle_softirqs|worker_thread|irq_thread)", .value = DEFERRED_WORK },
	{ "@(complete_signal|signal_wake_up*|*send_signal*)", .value = SIGNAL_SENDER },
	{ "@(*dev_queue_xmit|ip*_finish_output*)", .value = LOCAL_SENDER },
	{ 0 },
};

enum { HARD = 1, SOFT };

/* An interrupt's entry is not here: the thread's own signals and preemption come through it too. */
static const struct hint interrupt_hints[] = {
	{ "@(?(__)irq_exit?(_rcu)|__sysvec_*|__common_interrupt|do_interrupt_handler|handle_irq_event*)",
	  .value = HARD },
	{ "@(*do_softirq*|handle_softirqs)", .value = SOFT },
	{ 0 },
};

enum table { KINDS, MEMORY, LOCKS, PATHS, WAKERS, INTERRUPTS, HINT_TABLES };

static const struct hint *const tables[HINT_TABLES] = {
	[KINDS] = kind_hints, [MEMORY] = memory_hints, [LOCKS] = lock_hints, [PATHS] = path_hints,
	[WAKERS] = waker_hints, [INTERRUPTS] = interrupt_hints,
};
/* clang-format on */

struct frame_hints {
	uint8_t rows[HINT_TABLES]; /* counted from 1; 0 until it has been looked up */
};

struct channel_hints {
	char *key;
	struct frame_hints value;
};

void kernel_frames_deinit(struct kernel_frames *frames)
{
	arrfree(frames->hints);
	shfree(frames->channels);
}

static const struct hint *look_up(struct frame_hints *cache, enum table table, const char *function)
{
	const struct hint *hint = tables[table];
	if (cache->rows[table])
		return hint + cache->rows[table] - 1;
	while (hint->pattern && fnmatch(hint->pattern, function, FNM_EXTMATCH) != 0)
		hint++;
	cache->rows[table] = hint - tables[table] + 1;
	return hint;
}

static const struct hint *hint_of(struct kernel_frames *frames, enum table table, frame_id id)
{
	const struct dictionary *dictionary = frames->dictionary;
	while (arrlenu(frames->hints) <= id)
		arrput(frames->hints, (struct frame_hints){ 0 });
	return look_up(&frames->hints[id], table,
		       dictionary_text(dictionary, dictionary->frames[id].function));
}

static struct frame_hints *cache_of_channel(struct kernel_frames *frames, const char *channel)
{
	if (!frames->channels)
		sh_new_strdup(frames->channels);
	if (shgeti(frames->channels, channel) < 0)
		shput(frames->channels, channel, (struct frame_hints){ 0 });
	return &shgetp(frames->channels, channel)->value;
}

/* What has been gathered so far, from the leaf outwards. */
struct reading {
	struct kernel_wait wait;
	const struct hint *lock; /* of the first function that is not just a way to sleep */
	const char *shortage;
};

static void read_frame(struct reading *reading, const struct hint *const *hints, string_id function)
{
	struct kernel_wait *wait = &reading->wait;
	/* A fault is a fault, whatever it waits for in turn. */
	if (!wait->kind || hints[KINDS]->value == KIND_PAGE_FAULT)
		wait->kind = hints[KINDS]->value;
	if (!reading->lock && hints[LOCKS]->value != SLEEPING) {
		reading->lock = hints[LOCKS];
		wait->locker = function;
	}
	reading->shortage = reading->shortage ?: hints[MEMORY]->name;
	/* A layered file system opens and drops other files as it looks one up. */
	if (hints[PATHS]->value == NOT_STORAGE)
		wait->may_be_storage = false;
	else if (hints[PATHS]->value)
		wait->has_found_path = hints[PATHS]->value == HAS_FOUND;
}

struct kernel_wait read_kernel_wait(struct kernel_frames *frames, const struct wait_facts *facts,
				    stack_id stack)
{
	const struct dictionary *dictionary = frames->dictionary;
	struct reading reading = { .wait.may_be_storage = stack || *facts->wait_channel };
	const struct hint *hints[PATHS + 1];
	if (*facts->wait_channel) {
		struct frame_hints *cache = cache_of_channel(frames, facts->wait_channel);
		for (size_t table = 0; table < COUNT_OF(hints); table++)
			hints[table] = look_up(cache, table, facts->wait_channel);
		read_frame(&reading, hints, 0);
	}
	for (; stack; stack = dictionary->stacks[stack].callers) {
		frame_id id = dictionary->stacks[stack].leaf;
		for (size_t table = 0; table < COUNT_OF(hints); table++)
			hints[table] = hint_of(frames, table, id);
		read_frame(&reading, hints, dictionary->frames[id].function);
	}
	if (reading.shortage)
		return (struct kernel_wait){ .kind = KIND_MEMORY, .name = reading.shortage };
	if (reading.lock && reading.lock->name) {
		reading.wait.kind = KIND_LOCK;
		reading.wait.name = reading.lock->name;
	}
	reading.wait.is_of_file = !reading.lock || reading.lock->value != LOCKS_OTHER;
	return reading.wait;
}

/* Over loopback, a packet is delivered in a softirq that is the sender's own doing. */
ptrdiff_t find_interrupt(struct kernel_frames *frames, const frame_id *stack, size_t depth)
{
	bool is_sending = false;
	for (size_t i = 0; i < depth; i++) {
		uint8_t hint = hint_of(frames, INTERRUPTS, stack[i])->value;
		if (hint == HARD || (hint == SOFT && !is_sending))
			return i;
		is_sending |= hint_of(frames, WAKERS, stack[i])->value == LOCAL_SENDER;
	}
	return -1;
}

const char *find_memory_work(struct kernel_frames *frames, const frame_id *stack, size_t depth)
{
	while (depth--) {
		const struct hint *hint = hint_of(frames, MEMORY, stack[depth]);
		if (hint->value == SLOW_PATH)
			return hint->name;
	}
	return NULL;
}

enum waker_type refine_waker_type(struct kernel_frames *frames, enum waker_type type,
				  const frame_id *stack, size_t depth)
{
	enum waker_type innermost = WAKER_UNKNOWN;
	bool is_deferred = false, is_local = false;
	for (size_t i = 0; i < depth; i++) {
		uint8_t hint = hint_of(frames, WAKERS, stack[i])->value;
		is_deferred |= hint == DEFERRED_WORK;
		is_local |= hint == LOCAL_SENDER && !is_deferred;
		innermost = hint && hint < WAKER_TYPE_COUNT ? hint : innermost;
	}
	bool is_own_doing = !is_deferred || (is_local && innermost == WAKER_NETWORK);
	return innermost && (type == WAKER_INTERRUPT || !is_own_doing) ? innermost : type;
}

bool waker_sent_signal(struct kernel_frames *frames, const frame_id *stack, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		if (hint_of(frames, WAKERS, stack[i])->value == SIGNAL_SENDER)
			return true;
	return false;
}
