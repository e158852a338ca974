/* Counts and their metrics for people. Nothing is printed for a recording without counters. */
#pragma once
#include "query/counts.h"
#include "render/figures.h"
#include "render/page.h"

/*
 * "12,345" or "1.23G"; a time for a clock. "~" leads if it is scaled or estimated, and ">=" if it
 * is short. "?" if it is not known.
 */
struct figure figure_amount(const struct recording *recording, counter_id counter,
			    struct amount amount);

/* The totals as one paragraph, and as a table. */
void print_counts_briefly(const struct screen *screen, const struct profile *profile);
void print_count_totals(const struct page *page);
/* A column for each counter and metric, in as many tables as the screen's width takes. */
void print_thread_counts(const struct page *page);
void print_process_counts(const struct page *page);
