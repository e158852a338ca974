/* What a waiting thread was doing: its system call, and the kind of file that it was given. */
#pragma once
#include "capture/bpf/kernel/account.h"

INLINE struct file *file_of(struct task_struct *task, uint32_t fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = 0;
	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

/* Files with no inode of their own differ only in name. */
INLINE enum file_type anonymous_file_type(struct file *file)
{
	uint64_t name = 0;
	bpf_probe_read_kernel(&name, sizeof name, BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (name == *(const uint64_t *)"[timerfd")
		return FILE_TIMER;
	return name == *(const uint64_t *)"[eventfd" ? FILE_EVENT : FILE_UNKNOWN;
}

/* Global, so that the verifier walks it only once. */
__attribute__((noinline)) int type_of_descriptor(uint64_t task_address, uint32_t fd)
{
	struct file *file = file_of((struct task_struct *)task_address, fd);
	if (!file)
		return FILE_UNKNOWN;
	enum file_type anonymous = anonymous_file_type(file);
	if (anonymous)
		return anonymous;
	return file_type_of(BPF_CORE_READ(file, f_inode, i_mode),
			    BPF_CORE_READ(file, f_inode, i_rdev) >> 20);
}

INLINE void gather_facts(struct task_struct *task, const struct account *account,
			 const struct saved_registers *registers, struct wait_facts *facts)
{
	facts->system_call = registers->system_call;
	facts->arguments[0] = registers->di;
	facts->arguments[1] = registers->si;
	facts->arguments[2] = registers->dx;
	facts->arguments[3] = registers->r10;
	facts->arguments[4] = registers->r8;
	facts->arguments[5] = registers->r9;
	facts->kernel_state = account->kernel_state;
	facts->file.type = type_of_descriptor(address_of(task), registers->di);
}
