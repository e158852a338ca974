/* The BPF programs in the kernel. Nothing is pinned: all of it goes when dwell does. */
#pragma once
#include "capture/bpf/protocol.h"
#include "capture/bpf/support.h"
#include "capture/engine.h"

struct programs {
	struct bpf_object *object;
	struct bpf_link **links; /* stb_ds array */
	struct shared *shared;	 /* mapped, so both sides see each change */
	int ring_fd, late_reports_fd, cpu_clock_fd, sweep_link_fd;
	int counted_events_fd, late_counts_fd, hit_fd, tracepoint_hit_fd, flush_fd;
	struct bpf_support support;
	enum floor floor;
};

/* Deinit even after a failure. */
MUST_CHECK struct error *programs_init(struct programs *programs,
				       const struct capture_options *options,
				       const struct counting_settings *counting);
void programs_deinit(struct programs *programs);

/* Hooks them in, except for the one that runs on cpu-clock events. */
MUST_CHECK struct error *programs_attach(struct programs *programs);
/* What the user should know about the hooks that this kernel has, or NULL. */
const char *programs_caveat(const struct programs *programs);
/* Whether DWELL_BPF_FLOOR leaves out just the request hooks. */
bool floor_omits_requests(void);
/* The enum request_hook_set that is loaded, or 0. */
unsigned chosen_request_hooks(const struct programs *programs,
			      const struct capture_options *options);
