#include "recorder/wait_object.h"

#include <arpa/inet.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/containers.h"
#include "capture/path_calls.h"

#define TIMED_OUT "timed out"

/* clang-format off */
/* The calls whose first argument is the descriptor that they wait on. */
static const char *const operations[] = {
	[SYS_read] = "read", [SYS_readv] = "read", [SYS_pread64] = "read", [SYS_preadv] = "read",
	[SYS_preadv2] = "read", [SYS_getdents64] = "read", [SYS_write] = "write",
	[SYS_writev] = "write", [SYS_pwrite64] = "write", [SYS_pwritev] = "write",
	[SYS_pwritev2] = "write", [SYS_sendfile] = "write", [SYS_recvfrom] = "read",
	[SYS_recvmsg] = "read", [SYS_recvmmsg] = "read", [SYS_sendto] = "write",
	[SYS_sendmsg] = "write", [SYS_sendmmsg] = "write", [SYS_accept] = "accept",
	[SYS_accept4] = "accept", [SYS_connect] = "connect", [SYS_fsync] = "fsync",
	[SYS_fdatasync] = "fsync", [SYS_sync_file_range] = "fsync", [SYS_syncfs] = "fsync",
	[SYS_fallocate] = "resize", [SYS_ftruncate] = "resize", [SYS_flock] = "lock",
	[SYS_fcntl] = "lock", [SYS_ioctl] = "control",
};

static const char *const transfers[] = {
	[ASYNC_READ] = "read", [ASYNC_WRITE] = "write", [ASYNC_FSYNC] = "fsync",
	[ASYNC_RESIZE] = "resize",
};

static const enum wait_kind polled_kinds[] = {
	[FILE_UNKNOWN] = KIND_POLL, [FILE_STORED] = KIND_POLL, [FILE_PIPE] = KIND_PIPE,
	[FILE_SOCKET] = KIND_NETWORK, [FILE_TERMINAL] = KIND_TERMINAL, [FILE_TIMER] = KIND_POLL,
	[FILE_EVENT] = KIND_POLL, [FILE_OTHER] = KIND_POLL,
};
/* clang-format on */

uint64_t lock_address(const struct wait_facts *facts)
{
	return facts->system_call == SYS_futex ? facts->arguments[0] : 0;
}

static char *name_internet_socket(const struct waited_file *file)
{
	bool has_peer = file->peer_port;
	const uint8_t *address = has_peer ? file->peer_address : file->local_address;
	struct in6_addr long_form;
	memcpy(&long_form, address, sizeof long_form);
	bool is_mapped = file->family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&long_form);
	bool is_long = file->family == AF_INET6 && !is_mapped;
	char host[INET6_ADDRSTRLEN];
	inet_ntop(is_long ? AF_INET6 : AF_INET, address + (is_mapped ? 12 : 0), host, sizeof host);
	const char *protocol = file->protocol == IPPROTO_UDP   ? "udp"
			       : file->protocol == IPPROTO_TCP ? "tcp"
							       : "ip";
	return xasprintf(is_long ? "%s %s[%s]:%u" : "%s %s%s:%u", protocol, has_peer ? "" : "at ",
			 host, has_peer ? file->peer_port : file->local_port);
}

char *name_endpoint(const struct endpoint *endpoint)
{
	if (!endpoint->family)
		return xstrdup(OTHER_ADDRESSES);
	if (endpoint->family == AF_UNIX)
		return xasprintf("unix %.*s", (int)sizeof endpoint->address, endpoint->address);
	struct waited_file file = { .family = endpoint->family,
				    .protocol = IPPROTO_TCP,
				    .peer_port = endpoint->port };
	memcpy(file.peer_address, endpoint->address, sizeof file.peer_address);
	return name_internet_socket(&file);
}

char *join_given_path(const struct wait_facts *facts, size_t *trusted_bytes)
{
	const char *text = facts->given_path, *folder = *text == '/' ? "" : facts->file.path;
	int length = strnlen(text, MAX_PATH_BYTES);
	*trusted_bytes = strlen(folder);
	if (!find_path_call(facts->system_call) || (*text != '/' && !facts->file.type))
		return NULL;
	if (!length)
		return *folder ? xstrdup(folder) : NULL;
	int skipped = strncmp(text, "./", 2) == 0 ? 2 : 0;
	bool needs_slash = *text != '/' && strcmp(folder, "/") != 0;
	return xasprintf("%s%s%.*s%s", folder, needs_slash ? "/" : "", length - skipped,
			 text + skipped, length == MAX_PATH_BYTES ? "..." : "");
}

static char *name_file(const struct wait_evidence *evidence)
{
	const struct waited_file *file = &evidence->facts->file;
	if (evidence->path)
		return xasprintf("%s%s", evidence->kind == KIND_PIPE ? "pipe " : "",
				 evidence->path);
	if (file->type == FILE_SOCKET && (file->family == AF_INET || file->family == AF_INET6))
		return name_internet_socket(file);
	if (file->type == FILE_TIMER || file->type == FILE_EVENT)
		return xstrdup(file->type == FILE_TIMER ? "timerfd" : "eventfd");
	if (file->type != FILE_SOCKET && file->type != FILE_PIPE)
		return xstrndup(file->path, sizeof file->path);

	const char *sort = file->type == FILE_PIPE   ? "pipe"
			   : file->family == AF_UNIX ? "unix"
						     : "socket";
	if (*file->path)
		return xasprintf("%s %.*s", sort, (int)sizeof file->path, file->path);
	if (*file->peer_name || evidence->waker_name)
		return xasprintf("%s with %.16s", sort,
				 *file->peer_name ? file->peer_name : evidence->waker_name);
	return file->inode ? xasprintf("%s inode %ju", sort, (uintmax_t)file->inode) : xstrdup("");
}

static const char *on_file(const struct waited_file *file, const char *operation)
{
	if (file->type == FILE_SOCKET && strcmp(operation, "read") == 0)
		return file->is_listening ? "accept" : "receive";
	return file->type == FILE_SOCKET && strcmp(operation, "write") == 0 ? "send" : operation;
}

/* NULL if the wait is not on facts->file. */
static const char *file_operation(const struct wait_evidence *evidence)
{
	const struct wait_facts *facts = evidence->facts;
	if (evidence->kind == KIND_STOPPED)
		return NULL;
	if (evidence->path && evidence->kind != KIND_PAGE_FAULT)
		return find_path_call(facts->system_call)->operation;
	if (!facts->file.type)
		return NULL;
	if (evidence->kind == KIND_DISK && facts->file.type != FILE_STORED)
		return NULL; /* sendfile reads from its second descriptor */
	if (evidence->kind == KIND_PAGE_FAULT)
		return facts->system_call == NO_SYSTEM_CALL ? "" : NULL;
	if (facts->poll_choice >= ASYNC_READ)
		return transfers[facts->poll_choice];
	if (evidence->kind != KIND_POLL) {
		const char *operation = (uint64_t)facts->system_call < COUNT_OF(operations)
						? operations[facts->system_call]
						: NULL;
		return operation ? on_file(&facts->file, operation) : NULL;
	}
	if (facts->poll_choice == POLL_ONLY_PEER)
		return evidence->waker_type == WAKER_TIMER ? TIMED_OUT : "poll";
	if (facts->poll_choice == POLL_CONNECTING)
		return "connect";
	if (!facts->poll_choice ||
	    (evidence->waker_type == WAKER_TIMER && facts->file.type != FILE_TIMER))
		return NULL;
	return on_file(&facts->file, facts->poll_choice == POLL_READABLE ? "read" : "write");
}

static char *name_other(const struct wait_evidence *evidence)
{
	uint64_t address = lock_address(evidence->facts);
	if (evidence->kind == KIND_POLL)
		return xstrdup(evidence->waker_type == WAKER_TIMER ? TIMED_OUT : "");
	if (evidence->kind == KIND_CHILD)
		return xstrdup(evidence->waker_name ?: "");
	if (!address || evidence->kind == KIND_STOPPED || evidence->kind == KIND_PAGE_FAULT)
		return xstrdup("");
	/* A condition variable or read-write lock waits on either of two adjacent words. */
	return evidence->data_name ? xstrdup(evidence->data_name)
				   : xasprintf("0x%jx", (uintmax_t)address & ~7);
}

static bool has_deadline(const struct wait_facts *facts)
{
	const uint64_t *arguments = facts->arguments;
	if (facts->system_call == SYS_futex)
		return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET && arguments[3];
	return facts->system_call == SYS_clock_nanosleep && arguments[1] & TIMER_ABSTIME;
}

static uint32_t flags_of(const struct wait_facts *facts, bool is_on_file)
{
	static const uint32_t sides[] = {
		[SIDE_ACCEPTED] = SAMPLE_ON_INBOUND, [SIDE_OPENED] = SAMPLE_ON_OUTBOUND
	};
	uint32_t socket = facts->file.is_listening ? SAMPLE_ON_LISTENER : sides[facts->file.side];
	return (is_on_file ? socket : 0) | (has_deadline(facts) ? SAMPLE_UNTIL_DEADLINE : 0) |
	       (facts->thread_awaits_reply ? SAMPLE_THREAD_AWAITS_REPLY : 0) |
	       (facts->process_awaits_reply ? SAMPLE_PROCESS_AWAITS_REPLY : 0);
}

/* A loop with a call outstanding waits for the reply, whatever else happens to end its wait. */
static bool is_loop_awaiting_reply(const struct wait_evidence *evidence)
{
	const struct wait_facts *facts = evidence->facts;
	bool has_found_it = facts->poll_choice && facts->file.side == SIDE_OPENED;
	bool has_waited_for_room =
		facts->poll_choice == POLL_WRITABLE || facts->poll_choice == POLL_CONNECTING;
	return evidence->kind == KIND_POLL && facts->thread_awaits_reply && !has_found_it &&
	       !has_waited_for_room;
}

/* A lock of the call's file leaves that as the object, and stands in for the operation. */
static struct wait_object name_kernel_wait(struct dictionary *dictionary,
					   const struct wait_evidence *evidence)
{
	const struct kernel_wait *kernel = &evidence->kernel;
	const char *locker = dictionary_text(dictionary, kernel->locker);
	AUTO_FREE char *name =
		kernel->name ? xstrdup(kernel->name)
			     : xasprintf("kernel lock%s%s", *locker ? " in " : "", locker);
	bool is_on_file = kernel->is_of_file && file_operation(evidence);
	AUTO_FREE char *file = is_on_file ? name_file(evidence) : NULL;
	return (struct wait_object){
		.kind = kernel->kind,
		.object = dictionary_add_string(dictionary, file ?: name),
		.operation = dictionary_add_string(dictionary, file ? name : ""),
	};
}

struct wait_object name_wait_object(struct dictionary *dictionary,
				    const struct wait_evidence *evidence)
{
	if (evidence->kind == evidence->kernel.kind &&
	    (evidence->kind == KIND_MEMORY || evidence->kind == KIND_LOCK))
		return name_kernel_wait(dictionary, evidence);
	if (evidence->runtime_lock && evidence->kind != KIND_STOPPED &&
	    evidence->kind != KIND_PAGE_FAULT)
		return (struct wait_object){ .kind = KIND_LOCK,
					     .object = dictionary_add_string(
						     dictionary, evidence->runtime_lock) };
	if (is_loop_awaiting_reply(evidence))
		return (struct wait_object){
			.kind = KIND_NETWORK,
			.object = dictionary_add_string(dictionary, evidence->awaited_peer ?: ""),
			.operation = dictionary_add_string(dictionary, "reply"),
			.flags = SAMPLE_ON_OUTBOUND | flags_of(evidence->facts, false),
		};
	const char *operation = file_operation(evidence);
	AUTO_FREE char *name = operation ? name_file(evidence) : name_other(evidence);
	bool is_polled = operation && evidence->kind == KIND_POLL;
	/* What has a holder is a lock, even where no function's name says so. */
	bool is_held = evidence->kind == KIND_OTHER && evidence->waker_type == WAKER_HOLDER;
	enum wait_kind kind = is_held ? KIND_LOCK : evidence->kind;
	return (struct wait_object){
		.kind = is_polled ? polled_kinds[evidence->facts->file.type] : kind,
		.flags = flags_of(evidence->facts, operation || (kind == KIND_POLL &&
								 !evidence->facts->poll_choice)),
		.object = dictionary_add_string(dictionary, name),
		.operation = dictionary_add_string(dictionary, operation ?: "")
	};
}
