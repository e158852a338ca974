/* The connections that watched threads have read or sent on, and whose request each call is for. */
#pragma once
#include "capture/bpf/kernel/budget.h"
#include "capture/bpf/kernel/calls.h"
#include "capture/bpf/kernel/histograms.h"

/* A step, and where a TCP socket's sequence numbers stood at it. */
struct socket_step {
	struct step step;
	uint64_t transmitted_ns;
	uint32_t read_to, written_to;
};

struct connection {
	/* The arrival hook writes these three without the lock. */
	uint64_t arrived_ns; /* it counts if it is later than drained_ns */
	uint32_t arrived_to, written_at_arrival;
	uint32_t lock;
	uint64_t drained_ns;
	uint32_t read_to, written_to;
	bool is_tcp, has_deferred, is_outstanding;
	bool is_read; /* the last step of a thread was a read */
	struct conversation talk;

	uint64_t
		inode; /* of a Unix socket, whose end no hook sees and whose memory is used again */
	uint64_t open_until_ns, hung_up_ns;
	uint32_t caller_pid, caller_tid;
	uint64_t parent_sock;
	struct observed_calls calls[PEERS_PER_REQUEST]; /* so far; an answer makes them count */
	bool has_calls;
	struct socket_step deferred;
	struct observed_request report; /* on its way out; the stack has no room for it */
};

/* By the socket's address, since a kprobe cannot use socket storage. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CONNECTIONS);
	__type(key, uint64_t);
	__type(value, struct connection);
} connections SEC(".maps");

/* Never written. A BPF program's stack has no room for one. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct connection);
} blank_connection SEC(".maps");

INLINE struct connection *connection_at(uint64_t sock)
{
	return bpf_map_lookup_elem(&connections, &sock);
}

INLINE uint64_t pending_arrival_ns(const struct connection *connection)
{
	uint64_t arrived_ns = READ_ONCE(connection->arrived_ns);
	return arrived_ns > connection->drained_ns ? arrived_ns : 0;
}

INLINE bool is_stale(uint64_t sock, const struct connection *connection)
{
	return connection->inode && connection->inode != inode_of(sock);
}

/* NULL once that request is over. */
INLINE struct connection *find_request(uint64_t sock, uint64_t id, uint64_t number)
{
	struct connection *connection = sock ? connection_at(sock) : 0;
	if (!connection || connection->talk.current.connection != id ||
	    connection->talk.current.number != number)
		return 0;
	uint32_t phase = connection->talk.phase;
	return phase == PHASE_ASKED || phase == PHASE_ANSWERED ? connection : 0;
}

INLINE void add_call(struct observed_calls *calls, uint32_t endpoint, uint64_t ns)
{
	for (int i = 0; i < PEERS_PER_REQUEST; i++) {
		bool fits = !calls[i].count || calls[i].endpoint == endpoint;
		if (!fits && i < PEERS_PER_REQUEST - 1)
			continue;
		calls[i].endpoint = fits ? endpoint : OTHER_PEERS;
		calls[i].count++;
		calls[i].ns += ns;
		return;
	}
}

INLINE void begin_request(uint64_t sock, struct connection *connection, struct serving *serving)
{
	if (serving->owes_answer && !serving->interleaves && serving->sock != sock) {
		/* A farewell is read too, and never answered. */
		const struct connection *last =
			find_request(serving->sock, serving->connection, serving->number);
		serving->interleaves = last && !last->hung_up_ns && !is_stale(serving->sock, last);
	}
	serving->owes_answer = true;
	serving->sock = sock;
	serving->connection = connection->talk.current.connection;
	serving->number = connection->talk.current.number;
}

INLINE void answer_request(struct connection *connection, struct serving *serving)
{
	struct observed_request *request = &connection->talk.current;
	serving->owes_answer = false;
	if (connection->has_calls) {
		__builtin_memcpy(request->calls, connection->calls, sizeof request->calls);
		request->flags |= serving->interleaves ? REQUEST_CALLS_INFERRED : 0;
	} else if (serving->unclaimed_since_ns > request->read_ns) {
		__builtin_memcpy(request->calls, serving->unclaimed, sizeof request->calls);
		request->flags |= REQUEST_CALLS_INFERRED;
	}
	serving->unclaimed_since_ns = 0;
}

INLINE void begin_call(struct connection *connection, const struct serving *serving)
{
	bool has_parent = find_request(serving->sock, serving->connection, serving->number);
	connection->parent_sock = has_parent ? serving->sock : 0;
	connection->talk.current.parent_connection = has_parent ? serving->connection : 0;
	connection->talk.current.parent_number = has_parent ? serving->number : 0;
	connection->talk.current.flags |=
		has_parent && serving->interleaves ? REQUEST_CALLS_INFERRED : 0;
}

/* An event loop goes on with the request that it has just read a reply for. */
INLINE void answer_call(const struct connection *connection, struct serving *serving)
{
	const struct observed_request *call = &connection->talk.current;
	uint64_t ns = call->end_ns > call->start_ns ? call->end_ns - call->start_ns : 0;
	struct connection *parent =
		find_request(connection->parent_sock, call->parent_connection, call->parent_number);
	if (parent) {
		add_call(parent->calls, call->endpoint, ns);
		parent->has_calls = true;
		serving->sock = connection->parent_sock;
		serving->connection = call->parent_connection;
		serving->number = call->parent_number;
		return;
	}
	if (!serving->unclaimed_since_ns) {
		__builtin_memset(serving->unclaimed, 0, sizeof serving->unclaimed);
		serving->unclaimed_since_ns = call->start_ns;
	}
	add_call(serving->unclaimed, call->endpoint, ns);
}

/* After the current thread's own read or send, which `is_first` in its direction. */
INLINE void follow_thread(uint64_t sock, struct connection *connection, struct account *account,
			  bool is_send, bool is_first)
{
	const struct conversation *talk = &connection->talk;
	if (!talk->is_call && is_send) {
		answer_request(connection, &account->serving);
	} else if (!talk->is_call) {
		begin_request(sock, connection, &account->serving);
	} else if (is_first && is_send) {
		begin_call(connection, &account->serving);
	} else if (is_first && talk->phase == PHASE_ANSWERED && !talk->is_distrusted) {
		answer_call(connection, &account->serving);
	}
	if (awaits_reply(talk) && !connection->is_outstanding) {
		connection->is_outstanding = true;
		connection->caller_pid = account->id.pid;
		connection->caller_tid = account->id.tid;
		note_called_peer(account->id.tid, talk->current.endpoint);
		add_outstanding_calls(account->id.pid, account->id.tid, 1);
	}
}

GLOBAL int apply_rules(struct conversation *talk, const struct step *step,
		       struct observed_request *out)
{
	if (!talk)
		return false;
	barrier_var(step); /* or clang joins the tests in a way that the verifier rejects */
	if (!step)
		return false;
	barrier_var(out);
	return out && take_step(talk, step, out);
}

/* With the lock held. */
GLOBAL int advance(struct connection *connection, const struct step *step)
{
	if (!connection)
		return 0;
	struct observed_request *request = &connection->report;
	uint64_t number = connection->talk.current.number;
	if (apply_rules(&connection->talk, step, request))
		count_request(request);
	if (connection->talk.current.number != number) {
		connection->talk.current.parent_connection = connection->parent_sock = 0;
		connection->talk.current.parent_number = 0;
		connection->has_calls = false;
		__builtin_memset(connection->calls, 0, sizeof connection->calls);
		__builtin_memset(connection->talk.current.calls, 0, sizeof connection->calls);
	}
	if (connection->is_outstanding && !awaits_reply(&connection->talk)) {
		connection->is_outstanding = false;
		add_outstanding_calls(connection->caller_pid, connection->caller_tid, -1);
	}
	return 0;
}

/*
 * A send's hook comes after its bytes have left, so another thread may read the response first. The
 * sequence numbers then show the send, and later that its hook brings nothing new. Returns whether
 * there was a step to take.
 */
INLINE bool advance_socket(struct connection *connection, struct socket_step *seen)
{
	struct step *step = &seen->step;
	if (connection->is_tcp) {
		int32_t sent = seen->written_to - connection->written_to;
		int32_t read = seen->read_to - connection->read_to;
		if ((step->type == STEP_SEND ? sent : read) <= 0)
			return false;
		if (sent > 0)
			connection->written_to = seen->written_to;
		if (sent > 0 && step->type == STEP_READ) {
			uint64_t until_ns = pending_arrival_ns(connection) ?: step->time_ns;
			struct step unseen = { .type = STEP_SEND,
					       .time_ns = smaller(seen->transmitted_ns, until_ns),
					       .bytes = sent };
			advance(connection, &unseen);
		}
		if (step->type == STEP_READ)
			connection->read_to = seen->read_to;
		step->bytes = step->type == STEP_SEND ? sent : read;
	}
	if (step->type == STEP_READ) {
		step->arrival_ns = smaller(pending_arrival_ns(connection), step->time_ns);
		connection->drained_ns = step->time_ns;
	}
	advance(connection, step);
	return true;
}

GLOBAL int take_socket_step(struct connection *connection, struct socket_step *seen)
{
	if (!connection)
		return false;
	barrier_var(seen);
	return seen && advance_socket(connection, seen);
}

/* Nobody waits for it: a hook that finds it taken leaves its step to the next holder. */
INLINE bool try_lock(struct connection *connection)
{
	if (__sync_val_compare_and_swap(&connection->lock, 0, 1))
		return false;
	if (READ_ONCE(connection->has_deferred)) {
		take_socket_step(connection, &connection->deferred);
		connection->has_deferred = false;
	}
	return true;
}

INLINE void unlock(struct connection *connection)
{
	__sync_lock_test_and_set(&connection->lock, 0);
}

INLINE void step_in_thread(uint64_t sock, struct connection *connection, struct account *account,
			   struct socket_step *seen)
{
	seen->step.thread_key = account->id.key;
	if (!try_lock(connection)) {
		connection->deferred = *seen;
		barrier();
		connection->has_deferred = true;
		return;
	}
	const struct conversation *talk = &connection->talk;
	uint64_t number = talk->current.number;
	bool was_asked = talk->phase == PHASE_ASKED, is_send = seen->step.type == STEP_SEND;
	if (take_socket_step(connection, seen)) {
		bool is_first =
			talk->current.number != number || (was_asked && talk->is_call != is_send);
		if (is_first || (!talk->is_call && (is_send || !connection->is_read)))
			follow_thread(sock, connection, account, is_send, is_first);
		connection->is_read = !is_send;
	}
	unlock(connection);
}

/* `until_ns` is the last time at which the connection is known to have been whole. */
GLOBAL int end_conversation(struct connection *connection, uint64_t until_ns, int has_hung_up)
{
	if (!connection || !try_lock(connection))
		return 0;
	struct step end = { .type = STEP_END,
			    .time_ns = larger(until_ns, connection->talk.active_ns),
			    .has_hung_up = has_hung_up };
	advance(connection, &end);
	unlock(connection);
	return 0;
}

INLINE void forget_connection(uint64_t sock, struct connection *connection)
{
	uint64_t id = connection->talk.current.connection;
	end_conversation(connection, connection->hung_up_ns ?: connection->open_until_ns, true);
	/* A hook may have put a new connection at this address while a sweep ended the old one. */
	connection = connection_at(sock);
	if (connection && connection->talk.current.connection == id)
		bpf_map_delete_elem(&connections, &sock);
}
