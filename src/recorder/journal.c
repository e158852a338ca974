#include "recorder/journal.h"

#include "base/clock.h"
#include "base/containers.h"
#include "target/machine.h"

#define MAX_NOTES 100

void journal_init(struct journal *journal, struct retention *retention)
{
	*journal = (struct journal){ 0 };
	dictionary_init(&journal->dictionary);
	journal->writer = writer_create_retaining(retention, &journal->dictionary);
	struct machine_identity machine;
	read_machine_identity(&machine);
	journal->host = dictionary_add_string(&journal->dictionary, machine.host);
	journal->boot = dictionary_add_string(&journal->dictionary, machine.boot);
}

void journal_deinit(struct journal *journal)
{
	writer_destroy(journal->writer);
	dictionary_deinit(&journal->dictionary);
	arrfree(journal->notes);
}

static void write_note(struct journal *journal, string_id text)
{
	writer_add(journal->writer, &(struct event){ .type = EVENT_NOTE, .note = { text } });
}

void journal_note(struct journal *journal, const char *text)
{
	if (arrlen(journal->notes) >= MAX_NOTES)
		text = "Further notes are left out.";
	string_id id = dictionary_add_string(&journal->dictionary, text);
	array_each(note, journal->notes)
		if (*note == id)
			return;
	arrput(journal->notes, id);
	if (journal->checkpoint_ns)
		write_note(journal, id);
}

void journal_start_chunk(struct journal *journal, struct chunk chunk, uint64_t start_ns)
{
	chunk.start_ns = journal->checkpoint_ns = start_ns;
	chunk.realtime_ns = realtime_ns() - (monotonic_ns() - start_ns);
	chunk.host = journal->host;
	chunk.boot = journal->boot;
	chunk.version = dictionary_add_string(&journal->dictionary, DWELL_VERSION);
	chunk.cpus = sysconf(_SC_NPROCESSORS_ONLN);
	writer_add(journal->writer, &(struct event){ .type = EVENT_CHUNK, .chunk = chunk });
	array_each(note, journal->notes)
		write_note(journal, *note);
}

void journal_compact(struct journal *journal, struct compaction *compaction)
{
	compaction_keep(compaction, TABLE_STRING, &journal->host);
	compaction_keep(compaction, TABLE_STRING, &journal->boot);
	array_each(note, journal->notes)
		compaction_keep(compaction, TABLE_STRING, note);
}
