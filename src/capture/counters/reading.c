#include "capture/counters/reading.h"

void counts_add_gain(struct observed_counts *counts, uint32_t event, struct reading gain)
{
	if (gain.running_ns >= gain.enabled_ns) {
		counts->values[event] += gain.value;
	} else if (!gain.running_ns) {
		counts->missed |= 1U << event;
	} else {
		unsigned __int128 product = (unsigned __int128)gain.value * gain.enabled_ns;
		counts->values[event] += (product + gain.running_ns / 2) / gain.running_ns;
		counts->scaled |= 1U << event;
	}
}
