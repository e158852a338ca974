/* The kernel's structs for files, sockets and polling, as far as we read them. */
#pragma once
#include "capture/bpf/kernel/types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode {
	unsigned short i_mode;
	unsigned int i_rdev;
	unsigned long i_ino;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct inode *f_inode;
	struct path f_path;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path pwd;
};

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	unsigned int flags;
	struct io_ring_ctx *ctx;
};

struct io_uring_task {
	struct file *registered_rings[1];
};

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sk_buff {
	unsigned int len;
};

struct sk_buff_head {
	struct sk_buff *prev;
	__u32 qlen;
};

typedef struct refcount_struct {
	int refs;
} refcount_t;

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	struct socket *sk_socket;
	__u16 sk_protocol, sk_type;
	__u8 sk_shutdown;
	int sk_err, sk_wmem_queued, sk_sndbuf;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	refcount_t sk_wmem_alloc;
};

struct inet_sock {
	__be16 inet_sport;
};

struct tcp_sock {
	__u64 bytes_sent, bytes_acked, tcp_wstamp_ns, tcp_clock_cache;
	__u32 rcv_nxt, copied_seq, snd_nxt, write_seq;
};

struct socket {
	struct sock *sk;
};

struct socket_alloc {
	struct inode vfs_inode;
};

struct unix_stream_read_state {
	struct socket *socket;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	refcount_t refcnt;
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct pipe_inode_info {
	unsigned int head, tail, max_usage, writers;
};

struct eventfd_ctx {
	__u64 count;
};

struct list_head {
	struct list_head *next;
};

struct eventpoll {
	struct list_head rdllist;
};

struct epoll_filefd {
	struct file *file;
};

struct epoll_event {
	unsigned int events;
};

struct epitem {
	struct list_head rdllink;
	struct epoll_filefd ffd;
	struct epoll_event event;
};

#pragma clang attribute pop

#define AT_FDCWD (-100)
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define IPPROTO_TCP 6
#define SOCK_STREAM 1
#define RCV_SHUTDOWN 1
#define MSG_PEEK 2
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_LISTEN 10
#define POLLIN 1
#define POLLOUT 4
