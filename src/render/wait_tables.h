/* The text report's tables that tell of waits. */
#pragma once
#include "analysis/profile/waits.h"
#include "render/page.h"

void print_kinds(const struct page *page);
void print_objects(const struct page *page);
void print_paths(const struct page *page);
/* The paths without their waits' lengths, and with those of idle threads apart. */
void print_brief_paths(const struct page *page);
void print_longest(const struct page *page, const struct longest *longest);
