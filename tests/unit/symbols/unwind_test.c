#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "harness.h"

/* Signal handlers and coroutines have no other way to hand their result over. */
static struct stack_copy *captured;

static struct answer ask_captured(struct harness *h)
{
	assert_int_equal(arrlen(captured), 1);
	struct stack_copy stack = captured[0];
	arrfree(captured);
	return ask(h, getpid(), stack);
}

NOT_INLINED static void capture(void)
{
	struct stack_copy stack = capture_stack();
	arrput(captured, stack);
}

static void *thread_main(void *unused)
{
	capture();
	return unused;
}

HARNESS_TEST(a_thread_reaches_its_root)
{
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, thread_main, NULL), 0);
	pthread_join(thread, NULL);
	struct answer answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_contains(answer.user, ";thread_main;capture;");
}

NOT_INLINED static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		capture();
	STAY_ON_STACK();
}

HARNESS_TEST(deep_recursion_is_whole)
{
	recurse(20000);
	struct answer answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_in_range(arrlen(answer.frames), 20000, 20020);
}

HARNESS_TEST(a_short_copy_says_why_it_ends)
{
	for (int cut_at_limit = 0; cut_at_limit < 2; cut_at_limit++) {
		recurse(2000);
		captured->segments[0].size = 8192;
		captured->cut_at_limit = cut_at_limit;
		struct answer answer = ask_captured(h);
		assert_int_equal(answer.end, cut_at_limit ? STACK_OVER_LIMIT : STACK_UNREADABLE);
		assert_contains(answer.user, ";recurse;recurse;capture;");
	}
}

HARNESS_TEST(neither_zeros_nor_junk_make_a_root)
{
	for (int filler = 0; filler < 2; filler++) {
		recurse(2000);
		memset((uint8_t *)captured->segments[0].bytes + 8192, filler, 4096);
		struct answer answer = ask_captured(h);
		assert_true(stack_is_truncated(answer.end));
		assert_memory_equal(answer.user, ";recurse;", strlen(";recurse;"));
	}
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	(void)info;
	capture();
	if (signal == SIGUSR2)
		captured->segments[1] = copy_stack(context).segments[0];
	STAY_ON_STACK();
}

NOT_INLINED static void interrupted(int signal, int flags)
{
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | flags };
	sigaction(signal, &action, NULL);
	raise(signal);
	STAY_ON_STACK();
}

static void assert_through_signal(struct answer answer)
{
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_contains(answer.user, ";interrupted;");
	assert_contains(answer.user, ";on_signal;capture;");
}

/* Between guard pages, so that it is a mapping of its own. */
static stack_t map_stack(void)
{
	size_t size = 256 << 10, page = 4096;
	char *base = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_int_equal(mprotect(base + page, size, PROT_READ | PROT_WRITE), 0);
	return (stack_t){ .ss_sp = base + page, .ss_size = size };
}

HARNESS_TEST(a_signal_handler_leads_to_what_it_interrupted)
{
	interrupted(SIGUSR1, 0);
	assert_through_signal(ask_captured(h));

	stack_t own = map_stack(), before;
	sigaltstack(&own, &before);
	interrupted(SIGUSR2, SA_ONSTACK);
	sigaltstack(&before, NULL);
	assert_through_signal(ask_captured(h));
}

HARNESS_TEST(a_coroutine_has_a_root_of_its_own)
{
	ucontext_t coroutine, back;
	getcontext(&coroutine);
	coroutine.uc_stack = map_stack();
	coroutine.uc_link = &back;
	makecontext(&coroutine, capture, 0);
	swapcontext(&back, &coroutine);
	struct answer answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_int_equal(arrlen(answer.frames), 3);
}

static void on_step(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	struct stack_copy stack = copy_stack(context);
	arrput(captured, stack);
}

/* With the trap flag set, each instruction raises SIGTRAP. */
void call_stepping(void (*function)(void));
__asm__(".text; .type call_stepping, @function; call_stepping: .cfi_startproc\n"
	"pushf; .cfi_adjust_cfa_offset 8; orl $0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8\n"
	"push %rax; .cfi_adjust_cfa_offset 8; call *%rdi; pop %rax; .cfi_adjust_cfa_offset -8\n"
	"pushf; .cfi_adjust_cfa_offset 8; andl $~0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8\n"
	"ret; .cfi_endproc; .size call_stepping, . - call_stepping");

/* As perf takes it: from sp upwards, and with no code. */
static struct stack_copy without_red_zone(struct stack_copy stack)
{
	uint64_t sp = stack.registers[REGISTER_SP];
	struct stack_segment *segment = &stack.segments[0];
	uint32_t below = sp - segment->address;
	*segment = (struct stack_segment){ sp, segment->size - below, segment->bytes + below };
	stack.segments[1].size = 0;
	return stack;
}

static struct stack_copy with_only_sp_and_pc(struct stack_copy stack)
{
	stack.known_registers = 1 << REGISTER_SP | 1 << REGISTER_PC;
	return stack;
}

/* Unlike ask(), it leaves the stack's memory alone. */
static struct answer ask_borrowed(struct harness *h, struct stack_copy stack)
{
	assert_true(symbolizer_submit(h->symbolizer, getpid(), &stack));
	return drain(h);
}

static void assert_same_or_truncated(struct answer answer, const char *whole)
{
	size_t length = strlen(answer.user);
	assert_in_range(length, 2, strlen(whole));
	assert_string_equal(answer.user,
			    whole + (answer.end == STACK_WHOLE ? 0 : strlen(whole) - length));
}

/* Checks the stack at every instruction of the function. */
static void step_through(struct harness *h, void (*function)(void))
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	call_stepping(function);
	array_each(stack, captured) {
		struct answer sampled = ask_borrowed(h, without_red_zone(*stack));
		struct answer polled = ask_borrowed(h, with_only_sp_and_pc(*stack));
		struct answer answer = ask(h, getpid(), *stack);
		if (answer.end != STACK_WHOLE)
			fail_msg("%s ends with %d", answer.user, answer.end);
		assert_contains(answer.user, ";call_stepping;");
		assert_same_or_truncated(sampled, answer.user);
		assert_same_or_truncated(polled, answer.user);
	}
	arrfree(captured);
}

static bool any_answer_has(struct harness *h, const char *part)
{
	array_each(answer, h->answers)
		if (strstr(answer->user, part))
			return true;
	return false;
}

__attribute__((noinline, no_sanitize("address"))) static void awkward_calls(void)
{
	_Alignas(256) volatile char aligned[256];
	volatile char *dynamic = alloca(getpgrp() % 64 + 1); /* its first call binds it */
	*dynamic = aligned[0] = (char)syscall(SYS_getppid);
	time(NULL);
	STAY_ON_STACK();
}

HARNESS_TEST(every_instruction_of_awkward_code_is_whole)
{
	step_through(h, awkward_calls);
	assert_true(any_answer_has(h, ";call_stepping;awkward_calls;getpgrp;"));
	assert_true(any_answer_has(h, ";call_stepping;awkward_calls;syscall;"));
}

static int exit_at_once(void *unused)
{
	(void)unused;
	_exit(0);
}

/* The sanitizer wraps clone(), but not this name for it. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

static void start_clone(void)
{
	_Alignas(16) static char stack[1 << 16];
	__clone(exit_at_once, stack + sizeof stack, SIGCHLD, NULL);
	STAY_ON_STACK();
}

HARNESS_TEST(both_sides_of_clone_are_whole)
{
	step_through(h, start_clone);
	assert_true(wait(NULL) > 0);

	const uint8_t *call = memmem((void *)__clone, 256, "\x0f\x05", 2);
	struct stack_copy child = stack_at((uint64_t)call + 2);
	child.known_registers |= 1; /* rax, which is 0 */
	child.in_system_call = true;
	struct answer answer = ask(h, getpid(), child);
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_string_equal(answer.user, ";clone;");
}

void with_frame_pointer(void (*function)(void)), with_nothing(void (*function)(void));
void with_hidden_sp(void (*function)(void));
extern const char with_frame_pointer_end[];
__asm__(".text; .type with_frame_pointer, @function; with_frame_pointer:\n"
	"push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret\n"
	".size with_frame_pointer, . - with_frame_pointer; with_frame_pointer_end:\n"
	".type with_nothing, @function; with_nothing:\n"
	"push %rax; call *%rdi; pop %rax; ret; .size with_nothing, . - with_nothing\n"
	".type with_hidden_sp, @function; with_hidden_sp:\n"
	"mov $8, %eax; sub %rax, %rsp; call *%rdi; mov $8, %eax; add %rax, %rsp; ret\n"
	".size with_hidden_sp, . - with_hidden_sp");

/* Its valid frame pointer would tempt an unwinder to skip it. */
NOT_INLINED static void call_through(void (*middle)(void (*)(void)))
{
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
	middle(capture);
	STAY_ON_STACK();
}

HARNESS_TEST(without_cfi_no_frame_is_skipped)
{
	call_through(with_frame_pointer);
	struct answer answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_contains(answer.user, ";call_through;with_frame_pointer;capture;");

	call_through(with_nothing);
	answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_contains(answer.user, ";call_through;with_nothing;capture;");

	call_through(with_hidden_sp);
	answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_NO_UNWIND_INFO);
	assert_string_equal(answer.user, ";with_hidden_sp;capture;capture_stack;");
}

__attribute__((no_sanitize("undefined"))) static void call_generated(void (*code)(void (*)(void)))
{
	code(capture);
	STAY_ON_STACK();
}

HARNESS_TEST(generated_code_is_left_by_its_frame_pointer)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, with_frame_pointer,
	       (uintptr_t)with_frame_pointer_end - (uintptr_t)with_frame_pointer);
	assert_int_equal(mprotect(code, 4096, PROT_READ | PROT_EXEC), 0);
	map_process(h, getpid());
	call_generated(code);
	struct answer answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_WHOLE);
	assert_contains(answer.user, ";call_generated;[generated code];capture;");
}

/* gcc's CFI does not say that a popped register is back. */
void pops_registers(void);
__asm__(".text; .type pops_registers, @function; pops_registers: .cfi_startproc\n"
	"push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset rbp, -16; xor %ebp, %ebp\n"
	"pop %rbp; .cfi_adjust_cfa_offset -8; nop; ret\n"
	".cfi_endproc; .size pops_registers, . - pops_registers");

NOT_INLINED static void step_under_alloca(void (*function)(void))
{
	__asm__ volatile("" : : "r"(alloca(getpgrp() % 64 + 1)));
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	call_stepping(function);
	STAY_ON_STACK();
}

HARNESS_TEST(an_epilogue_is_whole_without_the_red_zone)
{
	step_under_alloca(pops_registers);
	array_each(stack, captured) {
		assert_int_equal(ask_borrowed(h, without_red_zone(*stack)).end, STACK_WHOLE);
		free_stack(stack);
	}
	arrfree(captured);
	assert_true(any_answer_has(h, ";step_under_alloca;call_stepping;pops_registers;"));
}

/* Calls kill in a frame that rests on the frame pointer. */
void traps_in_frame(pid_t pid, int signal);
__asm__(".text; .type traps_in_frame, @function; traps_in_frame: .cfi_startproc\n"
	"push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset rbp, -16\n"
	"mov %rsp, %rbp; .cfi_def_cfa_register rbp; sub $48, %rsp; mov $62, %eax; syscall\n"
	"leave; .cfi_def_cfa rsp, 8; ret; .cfi_endproc; .size traps_in_frame, . - traps_in_frame");

HARNESS_TEST(an_inferred_frame_counts_only_if_the_root_is_reached)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	traps_in_frame(getpid(), SIGTRAP);
	*captured = with_only_sp_and_pc(*captured);
	assert_int_equal(ask_borrowed(h, *captured).end, STACK_WHOLE);
	captured->segments[0].size = RED_ZONE_BYTES + 64; /* up to its return address */
	struct answer answer = ask_captured(h);
	assert_int_equal(answer.end, STACK_NO_REGISTER);
	assert_string_equal(answer.user, ";traps_in_frame;");
}

static inline __attribute__((always_inline)) uint64_t inlined_pc(void)
{
	uint64_t pc;
	__asm__ volatile("1: lea 1b(%%rip), %0" : "=r"(pc));
	return pc;
}

NOT_INLINED static uint64_t around_inlined_pc(void)
{
	return inlined_pc();
}

HARNESS_TEST(a_stack_with_no_memory_still_has_its_leaf)
{
	struct answer answer = ask(h, getpid(), stack_at(around_inlined_pc()));
	assert_true(stack_is_truncated(answer.end));
	assert_string_equal(answer.user, ";around_inlined_pc;inlined_pc;");
}

/* Shaped like the function through which the C runtime calls a library's destructors. */
void like_the_c_runtime(void);
__asm__(".text; .type like_the_c_runtime, @function; like_the_c_runtime:\n"
	"cmpb $0, captured(%rip); push %rbp; cmpq $0, captured(%rip); mov %rsp, %rbp\n"
	"call getppid@PLT; pop %rbp; ret; .size like_the_c_runtime, . - like_the_c_runtime");

HARNESS_TEST(simple_code_is_whole_without_cfi)
{
	step_through(h, like_the_c_runtime);
	assert_true(any_answer_has(h, ";call_stepping;like_the_c_runtime;getppid;"));
}

/* The linker adds this to the PLT, and describes only the entries that it made itself. */
void plt_entry(void);
void (*const plt_target)(void) = like_the_c_runtime;
__asm__(".section .iplt, \"ax\"; .balign 16; plt_entry: jmp *plt_target(%rip); .text");

HARNESS_TEST(a_plt_entry_is_whole_without_cfi)
{
	step_through(h, plt_entry);
	assert_true(any_answer_has(h, ";call_stepping;plt_entry;"));
}

void with_alloca(void);
__asm__(".text; with_alloca: push %rbp; mov %rsp, %rbp; sub %rdi, %rsp; leave; ret");

HARNESS_TEST(a_rule_that_needs_an_unknown_register_says_so)
{
	struct answer answer = ask(h, getpid(), stack_at((uint64_t)with_alloca + 7));
	assert_int_equal(answer.end, STACK_NO_REGISTER);
}

HARNESS_TEST(code_with_no_cfi_is_a_root_at_the_initial_sp)
{
	struct stack_copy stack = stack_at((uint64_t)with_hidden_sp + 8);
	assert_int_equal(ask(h, getpid(), stack).end, STACK_NO_UNWIND_INFO);
	stack.initial_sp = stack.registers[REGISTER_SP];
	assert_int_equal(ask(h, getpid(), stack).end, STACK_WHOLE);
}

int main(int argc, char **argv)
{
	SERVE_IF_WORKER(argc, argv);
	const struct CMUnitTest tests[] = {
		harness_test(a_thread_reaches_its_root),
		harness_test(deep_recursion_is_whole),
		harness_test(a_short_copy_says_why_it_ends),
		harness_test(neither_zeros_nor_junk_make_a_root),
		harness_test(a_signal_handler_leads_to_what_it_interrupted),
		harness_test(a_coroutine_has_a_root_of_its_own),
		harness_test(every_instruction_of_awkward_code_is_whole),
		harness_test(both_sides_of_clone_are_whole),
		harness_test(without_cfi_no_frame_is_skipped),
		harness_test(generated_code_is_left_by_its_frame_pointer),
		harness_test(an_epilogue_is_whole_without_the_red_zone),
		harness_test(an_inferred_frame_counts_only_if_the_root_is_reached),
		harness_test(a_stack_with_no_memory_still_has_its_leaf),
		harness_test(simple_code_is_whole_without_cfi),
		harness_test(a_plt_entry_is_whole_without_cfi),
		harness_test(a_rule_that_needs_an_unknown_register_says_so),
		harness_test(code_with_no_cfi_is_a_root_at_the_initial_sp),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
