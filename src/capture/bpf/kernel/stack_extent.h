/* Finds the memory that holds a thread's user stack. */
#pragma once
#include "capture/bpf/kernel/budget.h"
#include "capture/bpf/kernel/user_memory.h"

#define CODE_BYTES 128
#define USUAL_STACK_BYTES (16 << 10)
#define LARGE_STACK_BYTES (1 << 30)

struct stack_extents {
	struct extent segments[2];
	uint64_t cut_at_limit;
};

/* The main thread's stack ends at the first sp; a pthread's just below its thread pointer. */
INLINE uint64_t nearest_top(struct task_struct *task, uint64_t sp)
{
	uint64_t initial_sp = BPF_CORE_READ(task, mm, start_stack) + 16;
	uint64_t thread_pointer = task->thread.THREAD_POINTER;
	return smaller(initial_sp > sp ? initial_sp : UINT64_MAX,
		       thread_pointer > sp ? thread_pointer : UINT64_MAX);
}

/* Go keeps the running goroutine in a register, and that begins with the bounds of its stack. */
INLINE uint64_t goroutine_top(struct task_struct *other, uint64_t goroutine, uint64_t sp)
{
	uint64_t bounds[2] = { 0, 0 };
	read_user(other, bounds, sizeof bounds, goroutine);
	uint64_t size = bounds[1] - bounds[0];
	bool plausible = size >= 2048 && size <= 1 << 30 && !(size & (size - 1));
	return plausible && sp - bounds[0] < size ? bounds[1] : 0;
}

static long note_mapping_end(struct task_struct *task, struct vm_area_struct *area, uint64_t *end)
{
	*end = area->vm_end;
	return 0;
}

struct page_search {
	struct task_struct *other;
	uint64_t first, end;
};

static long try_page_of_other(uint32_t step, struct page_search *search)
{
	uint64_t page = search->first + (uint64_t)step * PAGE_BYTES;
	char byte;
	if (bpf_copy_from_user_task(&byte, 1, (void *)page, search->other, 0) == 0)
		return 0;
	search->end = page;
	return 1;
}

/*
 * Where the memory that holds sp ends; UINT64_MAX if that is not known. bpf_find_vma() does not
 * keep another thread's memory from being freed by an exit, so there the pages are tried in turn.
 */
INLINE uint64_t end_of_mapping(struct task_struct *task, struct task_struct *other, uint64_t sp,
			       uint64_t top)
{
	struct page_search search = { other, sp & -PAGE_BYTES, UINT64_MAX };
	if (!other) {
		bpf_find_vma(task, sp, note_mapping_end, &search.end, 0);
		return search.end;
	}
	if (top - sp > LARGE_STACK_BYTES)
		search.end = top - 1; /* so far away, the top is that of another stack */
	bpf_loop(settings.stack_limit_bytes / PAGE_BYTES + 1, try_page_of_other, &search, 0);
	return larger(search.end, sp);
}

INLINE struct extent stack_above(struct task_struct *task, struct task_struct *other, uint64_t sp,
				 uint64_t goroutine, uint64_t *cut_at_limit)
{
	uint64_t top = nearest_top(task, sp), limit = settings.stack_limit_bytes;
	if (top - sp > USUAL_STACK_BYTES)
		top = goroutine_top(other, goroutine, sp) ?: top;
	if (top - sp > limit) {
		uint64_t mapping_end = end_of_mapping(task, other, sp, top);
		/* A coroutine's stack in a large heap: where it ends is not known. */
		if (mapping_end < top && mapping_end - sp > limit)
			limit /= 4;
		top = smaller(top, mapping_end);
	}
	*cut_at_limit |= top - sp > limit;
	return whole_pieces(sp - RED_ZONE_BYTES, sp + smaller(top - sp, limit));
}

struct signal_search {
	struct task_struct *other;
	uint64_t base, top, context;
};

INLINE long try_context(uint32_t step, struct signal_search *search, struct task_struct *other)
{
	uint64_t candidate = context_candidate(search->top, step);
	if (read_user_word(other, candidate + CONTEXT_MARK) !=
	    context_mark(candidate, search->base))
		return 0;
	search->context = candidate;
	return 1;
}

static long try_context_of_current(uint32_t step, struct signal_search *search)
{
	return try_context(step, search, 0);
}

static long try_context_of_other(uint32_t step, struct signal_search *search)
{
	return try_context(step, search, search->other);
}

/* Generated code is in no file, and only its next instructions tell whether it has a frame. */
INLINE void add_code(const struct saved_registers *registers, struct stack_extents *found)
{
	uint64_t pc = 0;
	typeof(((struct saved_registers *)0)->system_call) system_call = 0;
	bpf_probe_read_kernel(&pc, sizeof pc, &registers->ip);
	bpf_probe_read_kernel(&system_call, sizeof system_call, &registers->system_call);
	if (!found->segments[1].size && (int64_t)system_call < 0)
		found->segments[1] = whole_pieces(pc, pc + CODE_BYTES);
}

INLINE void find_stack(struct task_struct *task, bool of_other, uint64_t sp, uint64_t goroutine,
		       struct stack_extents *found)
{
	struct task_struct *other = of_other ? task : 0;
	struct extent *segment = &found->segments[0];
	uint64_t signal_top = task->sas_ss_sp + task->sas_ss_size;
	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		found->cut_at_limit = signal_top - sp > settings.stack_limit_bytes;
		*segment++ = whole_pieces(sp - RED_ZONE_BYTES,
					  smaller(signal_top, sp + settings.stack_limit_bytes));
		struct signal_search search = { other, task->sas_ss_sp, signal_top, address_of(0) };
		if (of_other)
			bpf_loop(CONTEXT_STEPS, try_context_of_other, &search, 0);
		else
			bpf_loop(CONTEXT_STEPS, try_context_of_current, &search, 0);
		sp = read_user_word(other, search.context + SAVED_SP);
		goroutine = read_user_word(other, search.context + SAVED_GOROUTINE);
	}
	if (sp > PAGE_BYTES)
		*segment = stack_above(task, other, sp, goroutine, &found->cut_at_limit);
}
