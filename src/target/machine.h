/* Facts about the machine. */
#pragma once
#include <stdint.h>

struct machine_identity {
	char host[256];
	char boot[40]; /* empty if unknown */
};

void read_machine_identity(struct machine_identity *identity);

/* Time that a hypervisor has taken from all CPUs since boot. */
uint64_t read_steal_ns(void);
