/* Welch's test for two means, and Holm's correction for making many such tests. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct spread {
	size_t count;
	double mean;
	double variance; /* of one value, unbiased; NAN for fewer than two */
};

/* Passes over NANs. The mean of nothing is NAN. */
struct spread spread_of(const double *values, size_t count);

struct test {
	double difference; /* after minus before */
	double standard_error, degrees;
	double p; /* two-sided. Like all that follows, NAN unless each side has two values */

	/* Set by holm(). */
	double level; /* that p was held to, and that the interval is for */
	double low, high;
	bool is_rejected;
};

/* Neither side's deviation is taken to be under `resolution`, which must be above 0. */
struct test welch(struct spread before, struct spread after, double resolution);
/* Keeps the chance of any false rejection among them within `level`. Reorders the pointers. */
void holm(struct test **tests, size_t count, double level);

/* The chance that Student's t is further from 0 than this, and its inverse. */
double student_tails(double t, double degrees);
double student_bound(double tails, double degrees);
