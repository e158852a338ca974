/* Where the kernel tells us of arrivals, reads and sends. No payload is read. */
#pragma once
#include "capture/bpf/kernel/connections.h"

/*
 * Until a watched thread reads from an accepted socket, nothing says whose it is. So the time of an
 * arrival on any such socket waits here, where another may overwrite it.
 */
#define EARLY_ARRIVAL_BITS 15

struct early_arrival {
	uint64_t sock, time_ns;
	uint32_t mark; /* tells it from an earlier arrival, or an earlier socket at that address */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << EARLY_ARRIVAL_BITS);
	__type(key, uint32_t);
	__type(value, struct early_arrival);
} early_arrivals SEC(".maps");

INLINE struct early_arrival *early_arrival_of(uint64_t sock)
{
	uint32_t place = place_of_socket(sock, EARLY_ARRIVAL_BITS);
	return bpf_map_lookup_elem(&early_arrivals, &place);
}

INLINE uint32_t arrival_mark(uint64_t sock, bool is_tcp)
{
	return is_tcp ? FIELD(tcp_sock, sock, copied_seq) : WORD(unix_sock, sock, peer);
}

GLOBAL int note_early_arrival(uint64_t sock, int is_tcp)
{
	if (side_of(sock) != SIDE_ACCEPTED)
		return 0;
	struct early_arrival *early = early_arrival_of(sock);
	uint32_t mark = arrival_mark(sock, is_tcp);
	if (!early || !unread_bytes(sock, is_tcp))
		return 0;
	bool is_first = !is_tcp && FIELD(sock, sock, sk_receive_queue.qlen) == 1;
	if (is_first || early->sock != sock || early->mark != mark)
		*early = (struct early_arrival){ sock, bpf_ktime_get_ns(), mark };
	return 0;
}

INLINE void take_early_arrival(uint64_t sock, struct connection *connection)
{
	struct early_arrival *early = early_arrival_of(sock);
	if (!early || early->sock != sock)
		return;
	/* A TCP socket has moved on by what has just been read. */
	uint32_t read = arrival_mark(sock, connection->is_tcp) - early->mark;
	if (read > (connection->is_tcp ? 1U << 24 : 0))
		return;
	connection->arrived_ns = early->time_ns;
	early->sock = 0;
}

/* `sent` and `read` are the bytes of the step that it is first seen in. */
GLOBAL int open_connection(uint64_t sock, int is_tcp, uint32_t read, uint32_t sent)
{
	enum socket_side side = side_of(sock);
	/* Nothing can answer on a socket that only sends, such as a service's stdout. */
	if (!side || (side == SIDE_OPENED && has_stopped_receiving(sock)))
		return 0;
	struct connection *connection = bpf_map_lookup_elem(&blank_connection, &(uint32_t){ 0 });
	*may_be_followed(sock) = true;
	if (connection)
		bpf_map_update_elem(&connections, &sock, connection, BPF_NOEXIST);
	connection = connection_at(sock);
	if (!connection) {
		shared.requests.has_lost_connections = true;
		return 0;
	}
	if (__sync_val_compare_and_swap(&connection->lock, 0, 1))
		return 0;
	if (!connection->talk.current.connection) {
		connection->is_tcp = is_tcp;
		connection->inode = is_tcp ? 0 : inode_of(sock);
		connection->read_to = is_tcp ? FIELD(tcp_sock, sock, copied_seq) - read : 0;
		connection->written_to = is_tcp ? FIELD(tcp_sock, sock, write_seq) - sent : 0;
		connection->arrived_to =
			is_tcp ? FIELD(tcp_sock, sock, rcv_nxt) - has_stopped_receiving(sock) : 0;
		connection->written_at_arrival =
			connection->written_to + sent; /* may be a response */
		connection->talk.is_call = side == SIDE_OPENED;
		connection->talk.current.endpoint = number_endpoint(sock, side == SIDE_OPENED);
		take_early_arrival(sock, connection);
		connection->talk.current.connection =
			__sync_fetch_and_add(&shared.requests.last_connection, 1) + 1;
	}
	unlock(connection);
	shared.requests.has_connections = true;
	return 0;
}

INLINE struct connection *find_or_open(uint64_t sock, bool is_tcp, uint32_t read, uint32_t sent)
{
	struct connection *connection = connection_at(sock);
	if (connection && is_stale(sock, connection))
		forget_connection(sock, connection);
	else if (connection)
		return connection;
	open_connection(sock, is_tcp, read, sent);
	return connection_at(sock);
}

/* When TCP last put a packet on the wire, unless pacing has set that ahead. */
INLINE uint64_t transmitted_ns(uint64_t sock)
{
	return smaller(FIELD(tcp_sock, sock, tcp_wstamp_ns),
		       FIELD(tcp_sock, sock, tcp_clock_cache));
}

GLOBAL int note_read(uint64_t sock, struct account *account, uint32_t bytes)
{
	if (!account)
		return 0;
	enum transport transport = transport_of(sock);
	bool is_tcp = transport == TRANSPORT_TCP;
	struct connection *connection = transport ? find_or_open(sock, is_tcp, bytes, 0) : 0;
	if (!connection)
		return 0;
	struct socket_step seen = {
		.step = { .type = STEP_READ, .time_ns = bpf_ktime_get_ns(), .bytes = bytes }
	};
	if (is_tcp) {
		seen.read_to = FIELD(tcp_sock, sock, copied_seq);
		seen.written_to = FIELD(tcp_sock, sock, write_seq);
		seen.transmitted_ns = transmitted_ns(sock);
	}
	step_in_thread(sock, connection, account, &seen);
	return 0;
}

GLOBAL int note_tcp_send(uint64_t sock, struct account *account, uint32_t bytes)
{
	if (!account)
		return 0;
	struct connection *connection =
		transport_of(sock) == TRANSPORT_TCP ? find_or_open(sock, true, 0, bytes) : 0;
	if (!connection)
		return 0;
	struct socket_step seen = { .step = { .type = STEP_SEND, },
				    .written_to = FIELD(tcp_sock, sock, write_seq) };
	/* The receiver that it woke may have had its CPU since, which is no part of the request. */
	bool has_left = FIELD(tcp_sock, sock, snd_nxt) == seen.written_to;
	seen.step.time_ns = has_left ? transmitted_ns(sock) : bpf_ktime_get_ns();
	seen.step.is_backed_up = !has_room(sock, true);
	/* Only an arrival that is known to be older than these bytes cannot be a response. */
	int32_t unread = READ_ONCE(connection->arrived_to) - FIELD(tcp_sock, sock, copied_seq);
	seen.step.has_unread =
		unread > 0 && READ_ONCE(connection->written_at_arrival) != seen.written_to;
	step_in_thread(sock, connection, account, &seen);
	return 0;
}

/* It is seen as the arrival at the other end, before whoever waits there is woken. */
GLOBAL int note_unix_send(uint64_t receiver, struct account *account)
{
	if (!account)
		return 0;
	uint64_t sock = WORD(unix_sock, receiver, peer);
	struct connection *connection = sock ? find_or_open(sock, false, 0, 0) : 0;
	if (!connection)
		return 0;
	struct socket_step seen = { .step = { .type = STEP_SEND,
					      .time_ns = bpf_ktime_get_ns(),
					      .is_backed_up = !has_room(sock, false) } };
	bool has_input = unread_bytes(sock, false);
	seen.step.bytes = unread_bytes(receiver, false);
	seen.step.has_unread = has_input && seen.step.bytes;
	if (!has_input) /* an arrival's hook can come after its read */
		connection->drained_ns = seen.step.time_ns;
	step_in_thread(sock, connection, account, &seen);
	return 0;
}

INLINE struct account *current_account(void)
{
	return account_of(bpf_get_current_task_btf());
}

/* Returns whether bytes have arrived, and not just a FIN. */
INLINE bool mark_tcp_arrival(uint64_t sock, struct connection *connection)
{
	uint32_t arrived_to = FIELD(tcp_sock, sock, rcv_nxt) - has_stopped_receiving(sock);
	uint32_t read_to = FIELD(tcp_sock, sock, copied_seq);
	if (arrived_to == connection->arrived_to || (int32_t)(arrived_to - read_to) <= 0)
		return false;
	if ((int32_t)(connection->arrived_to - read_to) <= 0) /* these are the oldest unread ones */
		connection->written_at_arrival = FIELD(tcp_sock, sock, write_seq);
	__sync_lock_test_and_set(&connection->arrived_to, arrived_to);
	return true;
}

/* A request starts at its first arrival, and a call ends at its last. */
INLINE void stamp_arrival(uint64_t sock, struct connection *connection, bool is_tcp)
{
	if (is_tcp && !mark_tcp_arrival(sock, connection))
		return;
	if (!connection->talk.is_call && pending_arrival_ns(connection))
		return;
	/* A Unix socket has no lock here, so the bytes may be read by now. The time comes first. */
	uint64_t now = bpf_ktime_get_ns();
	if (is_tcp || FIELD(sock, sock, sk_receive_queue.qlen))
		connection->arrived_ns = now;
}

/* Under TCP, the current thread may be anyone. */
INLINE int note_arrival(uint64_t sock)
{
	enum transport transport = transport_of(sock);
	if (!transport)
		return 0;
	bool is_tcp = transport == TRANSPORT_TCP;
	struct account *sender = is_tcp ? 0 : current_account();
	if (sender)
		note_unix_send(sock, sender);
	struct connection *connection = unlikely_connection_at(sock);
	if (connection && !is_stale(sock, connection))
		stamp_arrival(sock, connection, is_tcp);
	else
		note_early_arrival(sock, is_tcp);
	return 0;
}

/* A tracepoint's first argument, as a number. */
INLINE uint64_t first_argument(const uint64_t *context)
{
	return read_kernel_word(context);
}

/* From Linux 6.3. */

SEC("tp_btf/sk_data_ready")
int on_data_ready(uint64_t *context)
{
	return note_arrival(first_argument(context));
}

SEC("tp_btf/sock_recv_length")
int on_receive(uint64_t *context)
{
	int bytes = context[1];
	struct account *account = bytes > 0 && !(context[2] & MSG_PEEK) ? current_account() : 0;
	if (account)
		note_read(first_argument(context), account, bytes);
	return 0;
}

SEC("tp_btf/sock_send_length")
int on_send(uint64_t *context)
{
	int bytes = context[1];
	uint64_t sock = first_argument(context);
	bool may_count = bytes > 0 && FIELD(sock, sock, sk_protocol) == IPPROTO_TCP;
	struct account *account = may_count ? current_account() : 0;
	if (account)
		note_tcp_send(sock, account, bytes);
	return 0;
}

/* Before that. No probe is on a return, since the kernel drops those when many threads block. */

SEC("kprobe/sock_def_readable")
int on_readable(struct saved_registers *registers)
{
	return note_arrival(registers->C_ARGUMENT_1);
}

SEC("tp_btf/tcp_rcv_space_adjust")
int on_tcp_read(uint64_t *context)
{
	struct account *account = current_account();
	if (account)
		note_read(first_argument(context), account, 1);
	return 0;
}

SEC("kprobe/unix_stream_read_actor")
int on_unix_read(struct saved_registers *registers)
{
	struct unix_stream_read_state *state = (void *)registers->C_ARGUMENT_4;
	uint32_t bytes = registers->C_ARGUMENT_3;
	struct account *account = current_account();
	if (account)
		note_read((uint64_t)BPF_CORE_READ(state, socket, sk), account, bytes);
	return 0;
}

SEC("kprobe/tcp_push")
int on_tcp_push(struct saved_registers *registers)
{
	uint64_t sock = registers->C_ARGUMENT_1;
	struct account *account = current_account();
	if (account)
		note_tcp_send(sock, account, 1);
	return 0;
}

/* In every kernel. */

SEC("tp_btf/inet_sock_set_state")
int on_tcp_state(uint64_t *context)
{
	if ((int)context[1] != TCP_ESTABLISHED)
		return 0;
	struct connection *connection = unlikely_connection_at(first_argument(context));
	if (connection)
		connection->hung_up_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/tcp_destroy_sock")
int on_tcp_destroy(uint64_t *context)
{
	uint64_t sock = first_argument(context);
	struct connection *connection = unlikely_connection_at(sock);
	if (connection)
		forget_connection(sock, connection);
	return 0;
}

GLOBAL int look_at_connection(uint64_t sock, struct connection *connection, uint64_t now,
			      int is_last)
{
	if (!connection)
		return 0;
	uint64_t arrived_ns = connection->talk.is_call ? 0 : pending_arrival_ns(connection);
	bool is_neglected = arrived_ns && (is_last || arrived_ns + PAUSE_NS_OF_MESSAGE < now);
	bool is_due =
		is_neglected || connection->has_deferred || is_due_a_look(&connection->talk, now);
	if (!is_due || !try_lock(connection))
		return 0;
	struct step step = { .time_ns = now, .bytes = unread_bytes(sock, connection->is_tcp) };
	if (is_neglected && step.bytes && pending_arrival_ns(connection) == arrived_ns &&
	    connection->talk.phase != PHASE_ASKED) {
		step.type = STEP_READ;
		step.arrival_ns = arrived_ns;
		advance(connection, &step);
	}
	step.type = STEP_LOOK;
	step.has_unread = step.bytes;
	step.is_backed_up = !has_room(sock, connection->is_tcp);
	step.has_hung_up = connection->open_until_ns != now;
	advance(connection, &step);
	unlock(connection);
	return 0;
}

struct connection_sweep {
	uint64_t now, is_last;
};

static long visit_connection(void *map, const uint64_t *key, struct connection *connection,
			     const struct connection_sweep *sweep)
{
	uint64_t sock = *key;
	shared.requests.has_connections = true;
	if (!connection->talk.current.connection)
		return 0; /* it is being opened */
	/* This may read a socket that has been freed, which is harmless. */
	if (connection->is_tcp ? transport_of(sock) != TRANSPORT_TCP : is_stale(sock, connection)) {
		forget_connection(sock, connection);
		return 0;
	}
	bool has_hung_up = connection->hung_up_ns || has_stopped_receiving(sock);
	if (!has_hung_up)
		connection->open_until_ns = sweep->now;
	look_at_connection(sock, connection, sweep->now, sweep->is_last);
	if (sweep->is_last)
		end_conversation(connection, connection->hung_up_ns ?: connection->open_until_ns,
				 has_hung_up);
	return 0;
}

/* The engine runs it a few times a second. */
SEC("raw_tp")
int sweep_connections(uint64_t *context)
{
	struct connection_sweep sweep = { bpf_ktime_get_ns(), context[0] };
	bpf_for_each_map_elem(&connections, visit_connection, &sweep, 0);
	return 0;
}
