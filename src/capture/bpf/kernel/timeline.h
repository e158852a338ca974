/* Each time that a thread gets a CPU, without stacks, as long as that stays within a budget. */
#pragma once
#include "capture/bpf/kernel/budget.h"

/* About 30,000 a second. Past that, the timeline pauses. */
#define WINDOW_SHIFT 28
#define TURNS_PER_WINDOW 8192
#define PAUSE_NS NS_PER_S

INLINE bool timeline_is_on(uint64_t now)
{
	return settings.has_timeline && now >= shared.timeline_resumes_ns;
}

INLINE void spend_turns(uint64_t now, uint64_t turns)
{
	if (!settings.timeline_has_budget || !turns)
		return;
	if (shared.window < now >> WINDOW_SHIFT) {
		shared.window = now >> WINDOW_SHIFT;
		shared.turns_in_window = 0;
	}
	if (__sync_fetch_and_add(&shared.turns_in_window, turns) >= TURNS_PER_WINDOW)
		shared.timeline_resumes_ns = now + PAUSE_NS;
}

/* `was_woken` is false after preemption. */
INLINE void emit_turn(struct account *account, uint64_t runnable_ns, bool was_woken)
{
	uint64_t now = account->since_ns, wait = account->totals.switches;
	bool has_waker = was_woken && account->waker_wait == wait; /* a wake-up can go unseen */
	struct turn_event *event = timeline_is_on(now) && ring_has_room_for_stack(0)
					   ? bpf_ringbuf_reserve(&ring, sizeof *event, 0)
					   : 0;
	if (!event) {
		account->totals.missed_turns += settings.has_timeline;
		return;
	}
	event->event = (struct ring_event){ now, account->id.key, RING_TURN };
	event->turn =
		(struct observed_turn){ .thread_key = account->id.key,
					.waker_key = has_waker ? account->waker_key : 0,
					.start_ns = now,
					.runnable_ns = runnable_ns,
					.blocked_ns = was_woken ? account->last_blocked_ns : 0,
					.wait = wait,
					.cpu = bpf_get_smp_processor_id(),
					.waker_type =
						has_waker ? account->waker_type : WAKER_UNKNOWN };
	bpf_ringbuf_submit(event, ring_flags());
	spend_turns(now, 1);
}
