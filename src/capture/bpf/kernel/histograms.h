/* Counts every request under its endpoint, and puts the slow ones and some others into the ring. */
#pragma once
#include "capture/bpf/kernel/sockets.h"
#include "capture/bpf/turn_taking.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_ENDPOINTS);
	__type(key, struct endpoint);
	__type(value, uint32_t);
} endpoint_numbers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_ENDPOINTS);
	__type(key, uint32_t);
	__type(value, struct histogram);
} histograms SEC(".maps");

INLINE void read_endpoint(struct sock *sock, struct endpoint *out)
{
	struct sock_common *common = &sock->__sk_common;
	out->family = BPF_CORE_READ(common, skc_family);
	if (out->family == AF_UNIX) {
		read_unix_name(unix_name_of((uint64_t)sock), out->address);
	} else if (out->is_peer) {
		out->port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
		if (out->family == AF_INET)
			bpf_core_read(out->address, 4, &common->skc_daddr);
		else if (bpf_core_field_exists(common->skc_v6_daddr))
			bpf_core_read(out->address, 16, &common->skc_v6_daddr);
	} else {
		/* Unlike skc_num, this port outlasts a reset. */
		out->port = __builtin_bswap16(BPF_CORE_READ((struct inet_sock *)sock, inet_sport));
		if (out->family == AF_INET)
			bpf_core_read(out->address, 4, &common->skc_rcv_saddr);
		else if (bpf_core_field_exists(common->skc_v6_rcv_saddr))
			bpf_core_read(out->address, 16, &common->skc_v6_rcv_saddr);
	}
}

GLOBAL int number_endpoint(uint64_t sock, int is_peer)
{
	struct endpoint endpoint = { .is_peer = is_peer };
	read_endpoint((struct sock *)sock, &endpoint);
	const uint32_t *known = bpf_map_lookup_elem(&endpoint_numbers, &endpoint);
	if (known)
		return *known;
	uint64_t next = FIRST_ENDPOINT + __sync_fetch_and_add(&shared.requests.endpoints, 1);
	uint32_t number = next < MAX_ENDPOINTS ? next : MAX_ENDPOINTS;
	struct histogram *histogram = bpf_map_lookup_elem(&histograms, &number);
	if (!histogram)
		return is_peer ? OTHER_PEERS : OTHER_LISTENERS;
	/* If two CPUs meet here, the endpoint has two numbers with one name. */
	histogram->endpoint = endpoint;
	bpf_map_update_elem(&endpoint_numbers, &endpoint, &number, BPF_NOEXIST);
	return number;
}

/* Returns its weight, or 0 if it is thinned out. */
INLINE uint32_t count_answered(struct histogram *histogram, uint64_t ns)
{
	uint64_t bar = bar_of(ns);
	barrier_var(bar);
	if (bar >= BAR_COUNT)
		bar = BAR_COUNT - 1;
	uint64_t place = ns >> (bar_width_shift(bar) - 8) & 255;
	uint64_t before =
		__sync_fetch_and_add(&histogram->bars[bar], 1ULL << BAR_COUNT_SHIFT | place);
	if (ns >= settings.slow_request_ns)
		return 1;
	uint32_t weight = thinning_of(before >> BAR_COUNT_SHIFT);
	return bpf_get_prandom_u32() & (weight - 1) ? 0 : weight;
}

GLOBAL int count_request(struct observed_request *request)
{
	if (!request)
		return 0;
	struct histogram *histogram =
		bpf_map_lookup_elem(&histograms, &(uint32_t){ request->endpoint });
	if (!histogram)
		return 0;
	bool is_kept = true;
	request->weight = 0;
	if (request->flags & (REQUEST_OUT_OF_TURN | REQUEST_ONE_WAY)) {
		__sync_fetch_and_add(&histogram->out_of_turn, 1);
		/* These take back what may have been reported while open. */
		is_kept = (request->flags & REQUEST_ONE_WAY) ||
			  request->end_ns - request->start_ns > PAUSE_NS_OF_MESSAGE;
	} else if (request->flags & (REQUEST_OPEN | REQUEST_RESUMED)) {
		/* It is counted at its end, or has been. */
	} else if (request->flags & REQUEST_UNANSWERED) {
		__sync_fetch_and_add(&histogram->unanswered, 1);
		request->weight = 1;
	} else {
		request->weight = count_answered(histogram, request->end_ns - request->start_ns);
		is_kept = request->weight;
	}
	if (!READ_ONCE(histogram->has_news))
		histogram->has_news = true;
	if (!is_kept)
		return 0;

	/* A slow one may use the part of the ring that stacks may not. */
	bool has_room =
		request->end_ns - request->start_ns >= settings.slow_request_ns
			? bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <= settings.ring_bytes / 8 * 7
			: ring_has_room_for_stack(0);
	struct request_event *event = has_room ? bpf_ringbuf_reserve(&ring, sizeof *event, 0) : 0;
	if (!event) {
		shared.requests.has_lost_requests = true;
		return 0;
	}
	event->event = (struct ring_event){ bpf_ktime_get_ns(), 0, RING_REQUEST };
	event->request = *request;
	bpf_ringbuf_submit(event, ring_flags());
	return 0;
}
