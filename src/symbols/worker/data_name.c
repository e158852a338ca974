#include "symbols/worker/data_name.h"

#include <pthread.h>
#include <string.h>

#include "base/containers.h"

union any_lock {
	pthread_mutex_t mutex;
	pthread_cond_t condition;
	pthread_rwlock_t rwlock;
};

/* A mapping starts on a page boundary, so its first bytes may belong to the segment before. */
static bool find_load_bias(const struct region *region, uint64_t *bias)
{
	uint64_t end_offset = region->file_offset + (region->end - region->start);
	array_each(segment, region->binary->file.loads) {
		if (segment->p_flags & PF_X && segment->p_offset < end_offset &&
		    region->file_offset < segment->p_offset + segment->p_filesz) {
			*bias = region->start - region->file_offset + segment->p_offset -
				segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static bool is_loaded(const struct elf_file *file, uint64_t address)
{
	array_each(segment, file->loads)
		if (address - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

static bool put_name_in(uint8_t **buffer, const struct region *region, uint64_t address)
{
	struct binary *binary = region->binary;
	struct range extent;
	uint64_t bias = 0;
	binary_enter(binary);
	const char *name = find_load_bias(region, &bias) && is_loaded(&binary->file, address - bias)
				   ? binary_variable(binary, address - bias, &extent)
				   : NULL;
	binary_leave(binary);
	if (!name)
		return false;
	/* A condition variable or read-write lock waits on either of two adjacent words. */
	char offset[sizeof "+0x" + 16] = "";
	if (extent.end - extent.start > sizeof(union any_lock))
		sprintf(offset, "+0x%jx", (uintmax_t)(address - bias - extent.start) & ~7);
	put_bytes(buffer, name, strlen(name));
	put_text(buffer, offset);
	return true;
}

void put_data_name(uint8_t **buffer, const struct region *regions, uint64_t address)
{
	/* Only code is tracked. A module's data lies beside its code, nearly always above. */
	const struct region *below = NULL, *above = NULL;
	for (size_t i = 0; address && !above && i < arrlenu(regions); i++)
		if (regions[i].binary)
			*(regions[i].start <= address ? &below : &above) = &regions[i];
	if (!(below && put_name_in(buffer, below, address)) &&
	    !(above && put_name_in(buffer, above, address)))
		put_text(buffer, "");
}
