/* Makes the samples of each thread and state add up to its exact total. */
#pragma once
#include "analysis/share.h"

/*
 * Returns an stb_ds array of the shares of the threads that are `wanted`, without their calls.
 * They point into the ledger.
 *
 * Exact waits keep their length, lost weight stays lost, and drawn samples are scaled to the rest
 * as far as chance explains the difference. A thread that chance gave no sample takes the mix of
 * its kin. What is left is GAP_UNSAMPLED.
 */
struct share *estimate_shares(const struct ledger *ledger, const struct recording *recording,
			      const bool *wanted);
