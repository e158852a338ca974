/* The recording being written, as the recorder's parts share it. */
#pragma once
#include "recording/compaction.h"
#include "recording/writer.h"

struct journal {
	struct dictionary dictionary;
	struct writer *writer;
	string_id host, boot;
	uint64_t checkpoint_ns; /* of the last one, or of the start */
	string_id *notes;	/* stb_ds array */
};

/* Borrows the retention. */
void journal_init(struct journal *journal, struct retention *retention);
void journal_deinit(struct journal *journal);

/* Once for each text, and again in each chunk. Those from before the first chunk wait for it. */
void journal_note(struct journal *journal, const char *text);
/* Fills in the times and the machine. */
void journal_start_chunk(struct journal *journal, struct chunk chunk, uint64_t start_ns);
/* Like the other functions of this name, it keeps every dictionary number that its part holds. */
void journal_compact(struct journal *journal, struct compaction *compaction);
