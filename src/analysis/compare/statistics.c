#include "analysis/compare/statistics.h"

#include <math.h>

#include "base/containers.h"

struct spread spread_of(const double *values, size_t count)
{
	struct spread spread = { 0 };
	double squares = 0;
	for (size_t i = 0; i < count; i++) {
		if (isnan(values[i]))
			continue;
		double offset = values[i] - spread.mean;
		spread.mean += offset / ++spread.count;
		squares += offset * (values[i] - spread.mean);
	}
	spread.mean = spread.count ? spread.mean : NAN;
	spread.variance = spread.count > 1 ? squares / (spread.count - 1) : NAN;
	return spread;
}

/*
 * The regularized incomplete beta function, as a continued fraction that is summed from its far
 * end. It converges quickly for x below (a + 1) / (a + b + 2).
 */
static double beta_fraction(double x, double a, double b)
{
	enum {
		TERMS = 300
	};
	double tail = 1;
	for (int m = TERMS; m >= 0; m--) {
		double odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
		tail = 1 + odd / tail;
		if (m)
			tail = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / tail;
	}
	return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / a / tail;
}

double student_tails(double t, double degrees)
{
	double a = degrees / 2, b = 0.5, x = degrees / (degrees + t * t);
	if (x < (a + 1) / (a + b + 2))
		return beta_fraction(x, a, b);
	return 1 - beta_fraction(t * t / (degrees + t * t), b, a);
}

double student_bound(double tails, double degrees)
{
	double low = log(1e-9), high = log(1e18);
	for (int step = 0; step < 50; step++) {
		double middle = (low + high) / 2;
		*(student_tails(exp(middle), degrees) > tails ? &low : &high) = middle;
	}
	return exp(high);
}

struct test welch(struct spread before, struct spread after, double resolution)
{
	struct test test = { after.mean - before.mean, NAN, NAN, NAN, NAN, NAN, NAN, false };
	if (before.count < 2 || after.count < 2)
		return test;
	double one = fmax(before.variance, resolution * resolution) / before.count;
	double other = fmax(after.variance, resolution * resolution) / after.count;
	test.standard_error = sqrt(one + other);
	test.degrees = (one + other) * (one + other) /
		       (one * one / (before.count - 1) + other * other / (after.count - 1));
	test.p = student_tails(test.difference / test.standard_error, test.degrees);
	return test;
}

static int compare_tests(const void *left, const void *right)
{
	double a = (*(struct test *const *)left)->p, b = (*(struct test *const *)right)->p;
	return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : COMPARE(a, b);
}

void holm(struct test **tests, size_t count, double level)
{
	if (count)
		qsort(tests, count, sizeof *tests, compare_tests);
	while (count && isnan(tests[count - 1]->p))
		count--;
	/* From the first that stands, all are held to its level, so their intervals contain 0. */
	for (size_t i = 0, rejected = 0; i < count; i++) {
		struct test *test = tests[i];
		test->level = level / (count - rejected);
		test->is_rejected = test->p <= test->level;
		rejected += test->is_rejected;
		double margin = student_bound(test->level, test->degrees) * test->standard_error;
		test->low = test->difference - margin;
		test->high = test->difference + margin;
	}
}
