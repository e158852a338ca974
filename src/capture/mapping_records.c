#include "capture/mapping_records.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/containers.h"

struct pending_mapping {
	uint32_t type; /* PERF_RECORD_MMAP2, _COMM or _LOST */
	pid_t pid;
	struct mapping mapping; /* owns its path */
};

struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t address, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

void mapping_records_request(struct perf_event_attr *attributes)
{
	attributes->mmap = attributes->mmap2 = 1;
	attributes->comm = attributes->comm_exec = 1;
	attributes->sample_id_all = 1;
	attributes->sample_type |= PERF_SAMPLE_TIME;
}

bool changes_code(const struct perf_event_header *header)
{
	return header->type == PERF_RECORD_MMAP2 ||
	       (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC));
}

void mapping_records_add(struct mapping_records *records, const struct perf_event_header *header)
{
	if (!changes_code(header) && header->type != PERF_RECORD_LOST)
		return;
	struct pending_mapping pending = { .type = header->type,
					   .pid = *(const uint32_t *)(header + 1) };
	if (header->type == PERF_RECORD_MMAP2) {
		const struct mmap2_record *record = (const void *)header;
		pending.mapping = (struct mapping){ .start = record->address,
						    .end = record->address + record->size,
						    .file_offset = record->file_offset,
						    .device = makedev(record->major, record->minor),
						    .inode = record->inode,
						    .path = xstrdup(record->path),
						    .is_shared = record->flags & MAP_SHARED };
	}
	pending.mapping.time_ns = ((const uint64_t *)header)[header->size / sizeof(uint64_t) - 1];
	arrput(records->pending, pending);
	records->is_sorted = false;
}

static int by_time(const void *a, const void *b)
{
	const struct pending_mapping *first = a, *second = b;
	return COMPARE(first->mapping.time_ns, second->mapping.time_ns);
}

void mapping_records_deliver(struct mapping_records *records, uint64_t time_ns,
			     const struct capture_sink *sink)
{
	if (!records->is_sorted && records->pending) {
		arrdeln(records->pending, 0, records->delivered);
		records->delivered = 0;
		array_sort(records->pending, by_time);
		records->is_sorted = true;
	}
	for (; records->delivered < arrlenu(records->pending); records->delivered++) {
		const struct pending_mapping *next = &records->pending[records->delivered];
		if (next->mapping.time_ns > time_ns)
			return;
		if (next->type == PERF_RECORD_MMAP2)
			sink->mapping(sink->context, next->pid, &next->mapping);
		else if (next->type == PERF_RECORD_COMM)
			sink->exec_began(sink->context, next->pid);
		else
			sink->mappings_lost(sink->context);
		free((char *)next->mapping.path);
	}
}

void mapping_records_deinit(struct mapping_records *records)
{
	for (size_t i = records->delivered; i < arrlenu(records->pending); i++)
		free((char *)records->pending[i].mapping.path);
	arrfree(records->pending);
}
