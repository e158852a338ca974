#include "capture/polling/sources/perf_samples.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/containers.h"
#include "capture/polling/threads/registers.h"

#define MOST_STACK_BYTES (60 << 10) /* a record has a 16-bit size */
#define SINGLE_RING_BYTES (64 << 10)

struct perf_event_attr cpu_clock_attributes(uint64_t period_ns, uint32_t stack_limit_bytes)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = perf_register_mask,
		.sample_stack_user = MIN(stack_limit_bytes, MOST_STACK_BYTES) & ~7U,
		.exclude_callchain_user = 1,
		.disabled = 1,
	};
}

int fit_to_privileges(struct perf_event_attr *attributes)
{
	AUTO_CLOSE int probe = perf_event_open(attributes, 0, -1);
	if (probe >= 0)
		return 0;
	attributes->exclude_kernel = attributes->exclude_callchain_kernel = 1;
	attributes->exclude_hv = 1;
	probe = perf_event_open(attributes, 0, -1);
	return probe < 0 ? errno : 0;
}

pid_t perf_sample_tid(const struct perf_event_header *header)
{
	return ((const pid_t *)(header + 1))[1];
}

static void read_stack_memory(struct byte_reader *record, struct stack_copy *stack)
{
	uint64_t room = read_u64(record), sp = stack->registers[REGISTER_SP];
	const uint8_t *bytes = read_bytes(record, room);
	uint64_t size = room ? read_u64(record) : 0;
	stack->cut_at_limit = size == room;
	if (stack->initial_sp >= sp && stack->initial_sp - sp < size) {
		size = MIN(size, stack->initial_sp - sp + 16); /* beyond lies the environment */
		stack->cut_at_limit = false;
	}
	stack->segments[0] = (struct stack_segment){ sp, size, bytes };
}

bool read_perf_sample(const struct perf_event_header *header,
		      const struct perf_event_attr *attributes,
		      const struct polled_process *process, struct perf_sample *sample)
{
	struct byte_reader record = byte_reader_of(header + 1, header->size - sizeof *header);
	struct stack_copy *stack = &sample->stack;
	read_u64(&record); /* the pid and tid */
	*stack = (struct stack_copy){ .time_ns = read_u64(&record),
				      .initial_sp = process->is_in_exec ? 0 : process->initial_sp };
	sample->weight = attributes->freq ? read_u64(&record) : attributes->sample_period;
	uint64_t depth = read_u64(&record);
	const uint64_t *addresses = (const void *)read_bytes(&record, depth * sizeof *addresses);
	if (depth > 1) { /* the first says that the kernel's follow */
		stack->kernel_addresses = addresses + 1;
		stack->kernel_depth = depth - 1;
	}
	bool in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	sample->end = registers_from_perf(&record, in_kernel, stack);
	read_stack_memory(&record, stack);
	if (!sample->end && in_kernel && !stack->segments[0].size) {
		sample->end = process->is_in_exec ? STACK_IN_EXEC : STACK_IN_EXIT;
		stack->known_registers = 0;
	}
	return !record.failed;
}

bool single_sample_init(struct single_sample *single, struct perf_event_attr attributes, pid_t tid)
{
	attributes.exclude_callchain_kernel = attributes.wakeup_events = 1;
	*single = (struct single_sample){ .fd = perf_event_open(&attributes, tid, -1) };
	if (single->fd < 0)
		return false;
	AUTO_ERROR struct error *error = perf_ring_init(
		&single->ring, single->fd, MAX(SINGLE_RING_BYTES / sysconf(_SC_PAGESIZE), 1));
	if (!error && ioctl(single->fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
		return true;
	single_sample_deinit(single);
	errno = ENOMEM;
	return false;
}

void single_sample_deinit(struct single_sample *single)
{
	perf_ring_deinit(&single->ring);
	cleanup_close(&single->fd);
}

bool single_sample_take(struct single_sample *single, const struct polled_process *process,
			struct taken_stack *stack)
{
	array_clear(stack->bytes);
	perf_ring_take(&single->ring, &stack->bytes);
	const struct perf_event_header *header;
	for (size_t at = 0; at < arrlenu(stack->bytes); at += header->size) {
		header = (const void *)(stack->bytes + at);
		struct perf_sample sample;
		if (header->type == PERF_RECORD_SAMPLE &&
		    read_perf_sample(header, &(struct perf_event_attr){ 0 }, process, &sample)) {
			stack->copy = sample.stack;
			stack->end = sample.end;
			return true;
		}
	}
	return false;
}
