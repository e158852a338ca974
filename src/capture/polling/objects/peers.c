#include "capture/polling/objects/peers.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/containers.h"
#include "target/proc.h"

#define KNOWN_PEERS 1024
#define LASTING_NS NS_PER_S
/* For a socket that was not found, and may be about to be connected. */
#define PASSING_NS (20 * NS_PER_MS)
#define SEARCH_CPU_NS (2 * NS_PER_MS)
#define LINKS_BETWEEN_CLOCK_READS 64

struct other_end {
	const char *link; /* as /proc spells it: "pipe:[7]" */
	mode_t access;	  /* S_IRUSR or S_IWUSR: how it must be open */
};

static bool has_end(pid_t pid, const struct other_end *end, uint64_t until_cpu_ns)
{
	char path[32], target[48];
	snprintf(path, sizeof path, "/proc/%d/fd", pid);
	AUTO_CLOSEDIR DIR *folder = opendir(path);
	size_t length = strlen(end->link), count = 0;
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		/* The mode of the link itself tells how the file is open. */
		struct stat link;
		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target) ==
			    (ssize_t)length &&
		    memcmp(target, end->link, length) == 0 &&
		    fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
		    link.st_mode & end->access)
			return true;
		if (++count % LINKS_BETWEEN_CLOCK_READS == 0 && own_cpu_ns() > until_cpu_ns)
			break;
	}
	return false;
}

/* Of two that are as near, the later is more likely a child or a sibling than a shell. */
static int compare_distances(const void *left, const void *right)
{
	pid_t a = *(const pid_t *)left, b = *(const pid_t *)right;
	return COMPARE(abs(a), abs(b)) ?: COMPARE(b, a);
}

/*
 * The process with the pid nearest to `pid` that has it; else `pid` itself if that has; else 0.
 * Relatives have near pids, so the search can give up after about `most_cpu_ns`.
 */
static pid_t find_other_end(pid_t pid, const struct other_end *end, uint64_t most_cpu_ns)
{
	AUTO_ARRAY pid_t *distances = proc_list("/proc");
	array_each(distance, distances)
		*distance -= pid;
	array_sort(distances, compare_distances);
	uint64_t until_ns = own_cpu_ns() + most_cpu_ns;
	pid_t dwell = getpid(); /* which shares its standard streams with a command */
	array_each(distance, distances) {
		if (own_cpu_ns() > until_ns)
			break;
		if (*distance && pid + *distance != dwell &&
		    has_end(pid + *distance, end, until_ns))
			return pid + *distance;
	}
	return has_end(pid, end, own_cpu_ns() + most_cpu_ns) ? pid : 0;
}

struct known_peer {
	struct waited_file file;
	uint64_t address_until_ns;
	uint64_t peer_inode; /* of a Unix socket */
	struct known_end {
		pid_t pid;
		uint64_t until_ns;
	} ends[2]; /* seen from a reader, and from a writer */
};

static const struct protocol {
	const char *name;
	uint16_t family, number;
} protocols[INTERNET_PROTOCOLS] = { { "TCP", AF_INET, IPPROTO_TCP },
				    { "TCPv6", AF_INET6, IPPROTO_TCP },
				    { "UDP", AF_INET, IPPROTO_UDP },
				    { "UDPv6", AF_INET6, IPPROTO_UDP } };

void peers_deinit(struct peers *peers)
{
	free(peers->known);
	for (size_t i = 0; i < INTERNET_PROTOCOLS; i++)
		hmfree(peers->listed[i]);
}

static struct known_peer *entry_for(struct peers *peers, const struct waited_file *file)
{
	peers->known = peers->known ?: xcalloc(KNOWN_PEERS, sizeof *peers->known);
	struct known_peer *known = &peers->known[file->inode % KNOWN_PEERS];
	if (known->file.inode != file->inode || known->file.type != file->type)
		*known =
			(struct known_peer){ .file = { .type = file->type, .inode = file->inode } };
	return known;
}

/* A listener's key: its port, where no inode can be. */
#define LISTENER_ON(port) (UINT64_MAX - (port))

static struct internet_socket *list_with_listeners(const struct protocol *protocol)
{
	struct internet_socket *sockets = list_internet_sockets(protocol->family, protocol->number);
	for (size_t i = hmlenu(sockets); i-- > 0;) {
		struct internet_socket listener = sockets[i];
		listener.key = LISTENER_ON(listener.local_port);
		if (listener.state == TCP_LISTEN)
			hmputs(sockets, listener);
	}
	return sockets;
}

/* A listing is slow, so the last one serves for a while for TCP, which rarely changes its peer. */
static bool look_up_internet(struct peers *peers, size_t index, struct known_peer *known)
{
	const struct protocol *protocol = &protocols[index];
	struct waited_file *file = &known->file;
	struct internet_socket **listed = &peers->listed[index];
	const struct internet_socket *found = hmgetp_null(*listed, file->inode);
	bool is_tcp = protocol->number == IPPROTO_TCP;
	if (!found || !is_tcp || found->state == TCP_SYN_SENT ||
	    monotonic_ns() >= peers->listed_until_ns[index]) {
		peers->listed_until_ns[index] = monotonic_ns() + LASTING_NS;
		hmfree(*listed);
		*listed = list_with_listeners(protocol);
		found = hmgetp_null(*listed, file->inode);
	}
	if (!found)
		return false;
	file->family = protocol->family;
	file->protocol = protocol->number;
	file->is_listening = found->state == TCP_LISTEN;
	if (is_tcp && !file->is_listening) {
		bool is_accepted = hmgeti(*listed, LISTENER_ON(found->local_port)) >= 0;
		bool is_served = hmgeti(*listed, LISTENER_ON(found->peer_port)) >= 0;
		/* With neither, its listener may have been closed. */
		file->side = is_accepted ? SIDE_ACCEPTED : is_served ? SIDE_OPENED : 0;
	}
	file->local_port = found->local_port;
	file->peer_port = found->peer_port;
	memcpy(file->local_address, found->local_address, sizeof file->local_address);
	memcpy(file->peer_address, found->peer_address, sizeof file->peer_address);
	/* A UDP socket can be connected to another peer at any time. */
	bool is_connecting = found->state == TCP_SYN_SENT;
	known->address_until_ns = is_tcp && !is_connecting ? monotonic_ns() + LASTING_NS : 0;
	return is_connecting;
}

/* A client is rarely bound. The socket that accepted it has the path of the listener. */
static void look_up_unix(struct known_peer *known)
{
	struct unix_socket own, peer = { 0 };
	known->file.family = AF_UNIX;
	if (!find_unix_socket(known->file.inode, &own))
		return;
	if (own.peer_inode)
		find_unix_socket(own.peer_inode, &peer);
	memcpy(known->file.path, *peer.path ? peer.path : own.path, sizeof own.path);
	known->file.is_listening = own.is_listening;
	if (own.peer_inode && !*own.path != !*peer.path)
		known->file.side = *own.path ? SIDE_ACCEPTED : SIDE_OPENED;
	known->peer_inode = own.peer_inode;
	if (own.peer_inode || *own.path)
		known->address_until_ns = monotonic_ns() + LASTING_NS;
}

static bool look_up_socket(struct peers *peers, pid_t tid, int fd, struct known_peer *known)
{
	char link[64], name[32] = "";
	snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, fd);
	if (getxattr(link, "system.sockprotoname", name, sizeof name - 1) < 0)
		return false;
	known->address_until_ns = monotonic_ns() + PASSING_NS;
	for (size_t i = 0; i < INTERNET_PROTOCOLS; i++)
		if (strcmp(name, protocols[i].name) == 0)
			return look_up_internet(peers, i, known);
	if (strncmp(name, "UNIX", strlen("UNIX")) == 0)
		look_up_unix(known);
	return false;
}

bool find_socket_address(struct peers *peers, pid_t tid, int fd, struct waited_file *file)
{
	if (file->type != FILE_SOCKET)
		return false;
	struct known_peer *known = entry_for(peers, file);
	bool is_connecting = false;
	if (monotonic_ns() >= known->address_until_ns) {
		if (!allowance_remains(&peers->for_sockets))
			return false;
		uint64_t start_ns = own_cpu_ns();
		known->file = *file;
		is_connecting = look_up_socket(peers, tid, fd, known);
		allowance_spend(&peers->for_sockets, own_cpu_ns() - start_ns);
	}
	*file = known->file;
	return is_connecting;
}

void find_peer_name(struct peers *peers, const struct task *task, bool is_writing,
		    struct waited_file *file)
{
	bool is_pipe = file->type == FILE_PIPE;
	if (*file->path || (!is_pipe && file->family != AF_UNIX))
		return;
	struct known_peer *known = entry_for(peers, file);
	struct known_end *end = &known->ends[is_pipe && is_writing];
	struct allowance *allowance = &peers->for_other_ends;
	if (monotonic_ns() >= end->until_ns && (is_pipe || known->peer_inode) &&
	    allowance_remains(allowance)) {
		uint64_t start_ns = own_cpu_ns();
		AUTO_FREE char *link =
			xasprintf("%s:[%ju]", is_pipe ? "pipe" : "socket",
				  (uintmax_t)(is_pipe ? file->inode : known->peer_inode));
		struct other_end wanted = { link, is_writing ? S_IRUSR : S_IWUSR };
		end->pid = find_other_end(task->pid, &wanted, SEARCH_CPU_NS);
		end->until_ns = monotonic_ns() + LASTING_NS;
		allowance_spend(allowance, own_cpu_ns() - start_ns);
	}
	/* The name is not remembered, as an exec changes it. */
	struct task_stat stat;
	if (end->pid && task_read_stat(&(struct task){ .pid = end->pid, .tid = end->pid }, &stat))
		memcpy(file->peer_name, stat.name, sizeof stat.name);
}
