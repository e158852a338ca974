/* Who has a call outstanding, which tells a loop that waits for a reply from an idle one. */
#pragma once
#include "capture/bpf/kernel/types.h"

/* By the low bits of their ids. Where two share a place, neither is taken for idle by mistake. */
#define CALLER_PLACES (1 << 15)

struct outstanding_calls {
	uint32_t of_thread, of_process;
	uint32_t peer; /* the endpoint of all the thread's calls; 0 if they differ */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CALLER_PLACES);
	__type(key, uint32_t);
	__type(value, struct outstanding_calls);
} callers SEC(".maps");

INLINE struct outstanding_calls *calls_of(uint32_t id)
{
	return bpf_map_lookup_elem(&callers, &(uint32_t){ id % CALLER_PLACES });
}

INLINE void add_outstanding_calls(uint32_t pid, uint32_t tid, int change)
{
	struct outstanding_calls *calls = calls_of(tid);
	if (calls)
		__sync_fetch_and_add(&calls->of_thread, change);
	calls = calls_of(pid);
	if (calls)
		__sync_fetch_and_add(&calls->of_process, change);
}

/* Before the call is added. */
INLINE void note_called_peer(uint32_t tid, uint32_t endpoint)
{
	struct outstanding_calls *calls = calls_of(tid);
	if (calls)
		calls->peer = !calls->of_thread || calls->peer == endpoint ? endpoint : 0;
}

GLOBAL int note_awaited_replies(uint32_t pid, uint32_t tid, struct wait_facts *facts)
{
	if (!facts)
		return 0;
	const struct outstanding_calls *calls = calls_of(tid);
	facts->thread_awaits_reply = calls && calls->of_thread;
	facts->awaited_peer = calls && calls->of_thread ? calls->peer : 0;
	calls = calls_of(pid);
	facts->process_awaits_reply = calls && calls->of_process;
	return 0;
}
