/* The kernel's structs, as far as we read them. libbpf finds each field in the running kernel. */
#pragma once
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/bpf/protocol.h"

#define INLINE static inline __attribute__((always_inline))
/* The verifier walks such a function once, and not at each call. */
#define GLOBAL __attribute__((noinline))
#define PAGE_BYTES 4096 /* the smallest */

INLINE uint64_t kernel_address(const char *name, int size)
{
	__u64 address = 0;
	bpf_kallsyms_lookup_name(name, size, 0, &address);
	return address;
}

#if defined(__x86_64__)
#include "capture/bpf/kernel/arch_x86_64.h"
#else
#include "capture/bpf/kernel/arch_aarch64.h"
#endif

#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NEW 0x800
#define PF_EXITING 0x4
#define PF_KTHREAD 0x00200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long start_stack, arg_start, arg_end;
	struct file *exe_file;
};

struct vm_area_struct {
	unsigned long vm_end;
	struct file *vm_file;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct timespec64 {
	__s64 tv_sec;
};

struct hrtimer {
	__s64 _softexpires;
};

struct cfs_bandwidth {
	__s64 period;
	struct hrtimer period_timer;
	__u64 throttled_time;
};

struct task_group {
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct restart_block {
	long (*fn)(struct restart_block *);
};

struct task_struct {
	unsigned int __state, flags;
	int on_cpu; /* its width varies, so it is read as a bit field */
	int exit_state;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	char comm[16];
	struct mm_struct *mm;
	struct files_struct *files;
	struct fs_struct *fs;
	struct io_uring_task *io_uring;
	struct restart_block restart_block;
	struct css_set *cgroups;
	struct task_group *sched_task_group;
	void *stack;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

extern void *bpf_rdonly_cast(const void *pointer, __u32 type) __ksym __weak;

#define READ_ONCE(lvalue) (*(volatile typeof(lvalue) *)&(lvalue))

/* The verifier lets a pointer pass as a number only once it has been through memory. */
INLINE uint64_t address_of(const void *pointer)
{
	uint64_t address = 0;
	bpf_probe_read_kernel(&address, sizeof address, &pointer);
	return address;
}

/* Makes the verifier forget the values in a variable, so the paths that led here count as one. */
#define forget_bounds(variable) bpf_probe_read_kernel(variable, sizeof *(variable), variable)
