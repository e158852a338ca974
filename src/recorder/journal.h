/* The recording being written, as the recorder's parts share it. */
#pragma once
#include "recording/writer.h"

struct journal {
	struct dictionary dictionary;
	struct writer *writer;
	string_id host, boot;
	uint64_t checkpoint_ns; /* of the last one, or of the start */
	string_id *notes;	/* stb_ds array */
};

/* Borrows the descriptor. */
void journal_init(struct journal *journal, int fd);
void journal_deinit(struct journal *journal);

/* Once for each text, and again in each chunk. Those from before the first chunk wait for it. */
void journal_note(struct journal *journal, const char *text);
/* Fills in the times and the machine. */
void journal_start_chunk(struct journal *journal, struct chunk chunk, uint64_t start_ns);
