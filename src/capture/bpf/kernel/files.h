/* Describes the file or socket that a thread waits on. Pointers pass as numbers: see address_of().
 */
#pragma once
#include "capture/bpf/kernel/sockets.h"

#define MAX_PATH_DEPTH 32

INLINE uint64_t file_of(struct task_struct *task, uint32_t fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	uint64_t file = 0;
	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + fd);
	return file;
}

GLOBAL int type_of_file(uint64_t address)
{
	struct file *file = (struct file *)address;
	if (!file)
		return FILE_UNKNOWN;
	/* Files with no inode of their own differ only in name. */
	uint64_t name = 0;
	bpf_probe_read_kernel(&name, sizeof name, BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (name == *(const uint64_t *)"[timerfd")
		return FILE_TIMER;
	if (name == *(const uint64_t *)"[eventfd")
		return FILE_EVENT;
	return file_type_of(BPF_CORE_READ(file, f_inode, i_mode),
			    BPF_CORE_READ(file, f_inode, i_rdev) >> 20);
}

INLINE struct sock *socket_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	return BPF_CORE_READ(socket, sk);
}

struct path_walk {
	struct dentry *dentry;
	struct mount *mount;
	struct path_components *out;
};

static long walk_up(uint32_t index, struct path_walk *walk)
{
	struct path_components *out = walk->out;
	struct dentry *dentry = walk->dentry;
	struct mount *mount = walk->mount;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		out->start = walk->mount == mount ? PATH_AT_ROOT : PATH_CUT;
		return walk->mount == mount;
	}
	uint64_t size = out->size;
	if (size >= MAX_PATH_BYTES)
		return 1;
	long length = bpf_probe_read_kernel_str(out->text + size, MAX_PATH_BYTES,
						BPF_CORE_READ(dentry, d_name.name));
	out->size = size + (length > 0 ? length : 0);
	walk->dentry = BPF_CORE_READ(dentry, d_parent);
	out->start = walk->dentry == dentry ? PATH_NOWHERE : PATH_CUT;
	return walk->dentry == dentry;
}

INLINE void describe_socket(struct sock *sock, struct waited_file *out)
{
	out->family = BPF_CORE_READ(sock, __sk_common.skc_family);
	out->protocol = BPF_CORE_READ(sock, sk_protocol);
	out->is_listening = BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN;
	out->side = side_of((uint64_t)sock);
	out->local_port = BPF_CORE_READ(sock, __sk_common.skc_num);
	out->peer_port = __builtin_bswap16(BPF_CORE_READ(sock, __sk_common.skc_dport));
	if (out->family == AF_UNIX) {
		read_unix_name(unix_name_of((uint64_t)sock), out->path);
	} else if (out->family == AF_INET) {
		bpf_core_read(out->local_address, 4, &sock->__sk_common.skc_rcv_saddr);
		bpf_core_read(out->peer_address, 4, &sock->__sk_common.skc_daddr);
	} else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(out->local_address, 16, &sock->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(out->peer_address, 16, &sock->__sk_common.skc_v6_daddr);
	}
}

GLOBAL int describe_path(uint64_t address, struct path_components *out)
{
	struct path *path = (struct path *)address;
	void *mount = BPF_CORE_READ(path, mnt);
	struct path_walk walk = { BPF_CORE_READ(path, dentry),
				  mount - bpf_core_field_offset(struct mount, mnt), out };
	if (out)
		bpf_loop(MAX_PATH_DEPTH, walk_up, &walk, 0);
	return 0;
}

GLOBAL int describe_file(uint64_t address, struct waited_file *out, struct path_components *path)
{
	struct file *file = (struct file *)address;
	if (!out)
		return 0;
	barrier_var(path); /* or clang joins the two tests in a way that the verifier rejects */
	if (!path)
		return 0;
	out->type = type_of_file(address);
	out->inode = BPF_CORE_READ(file, f_inode, i_ino);
	if (out->type == FILE_SOCKET)
		describe_socket(socket_of(file), out);
	else if (out->type)
		describe_path(address + bpf_core_field_offset(file->f_path), path);
	return 0;
}
