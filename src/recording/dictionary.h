/*
 * The things that events refer to, each stored once and known by a number. Number 0 is always
 * there and means "none": the empty string, the empty stack, an entry of zeros.
 *
 * Adding to a table moves its entries; the text of strings stays where it is.
 */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/frame_role.h"
#include "base/stack_end.h"

typedef uint32_t string_id, module_id, frame_id, stack_id, words_id, process_id, thread_id;

struct module {
	string_id path;
	string_id build_id; /* in hex */
};

/* Recordings store these values: only append. */
enum frame_type {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_INTERPRETED,
	/*
	 * The root of a user stack that is not whole: [truncated], [exec], [exit], [kernel] or
	 * [interrupt]. As a leaf, work that the kernel makes a thread do, such as [direct reclaim].
	 */
	FRAME_MARKER,
	FRAME_TYPE_COUNT,
};

/* The bits of enum frame_role are flags too. */
enum frame_flag {
	FRAME_INLINED = 1, /* into its caller */
	FRAME_UNNAMED = 2, /* `function` is made up from the address */
};

struct frame {
	uint64_t file_offset;
	module_id module;
	string_id function, file;
	uint32_t line;
	uint32_t type;	  /* enum frame_type */
	uint32_t flags;	  /* enum frame_flag */
	uint32_t end;	  /* of a marker: enum stack_end */
	uint32_t zero;	  /* fills what would be padding in a key */
	uint64_t address; /* as linked; in generated code, as run; 0 if not known or not needed */
};

/* A stack is its leaf and the stack of its callers, whose number is always smaller. */
struct stack {
	stack_id callers;
	frame_id leaf;
};

/* A command line is its last word and the words before that. */
struct words {
	words_id before;
	string_id last;
};

enum process_flag {
	PROCESS_TARGET = 1, /* launched, or named by the user; not merely a descendant */
};

struct process {
	/* Its identity. */
	uint64_t start_ns;
	string_id host, boot;
	uint32_t pid;
	uint32_t member; /* of its chunk, so that no two merged recordings share a thread */
	/* The latest that is known of it. */
	uint32_t ppid;
	uint32_t ns_pid; /* in its own pid namespace */
	uint32_t flags;	 /* enum process_flag */
	string_id executable;
	words_id argv; /* the program alone under --no-args */
};

struct thread {
	/* Its identity. The main thread's tid is its process's pid. */
	uint64_t start_ns;
	process_id process;
	uint32_t tid;
	/* The latest that is known of it. */
	uint32_t ns_tid;
	string_id name;
};

enum table_id {
	TABLE_STRING,
	TABLE_MODULE,
	TABLE_FRAME,
	TABLE_STACK,
	TABLE_WORDS,
	TABLE_PROCESS,
	TABLE_THREAD,
	TABLE_COUNT,
};

/* Index the tables freely; change them only through the functions below. */
struct dictionary {
	union {
		struct {
			struct dictionary_string {
				char *key;
			} * strings;
			struct module *modules;
			struct frame *frames;
			struct stack *stacks;
			struct words *words;
			struct process *processes;
			struct thread *threads;
		};
		void *tables[TABLE_COUNT];
	};
};

/* Of each table's entries, in bytes: all of one, and as much of its start as identifies it. */
extern const struct entry_size {
	size_t whole, key;
} entry_sizes[TABLE_COUNT];

/* Room for an entry of any table but the strings. */
union any_entry {
	struct module module;
	struct frame frame;
	struct stack stack;
	struct words words;
	struct process process;
	struct thread thread;
};

static inline void *dictionary_entry(const struct dictionary *dictionary, enum table_id table,
				     uint32_t id)
{
	return (char *)dictionary->tables[table] + id * entry_sizes[table].whole;
}

/* Stacks and command lines are lists: the entry that this one follows. 0 in other tables. */
static inline uint32_t entry_predecessor(enum table_id table, const void *entry)
{
	if (table == TABLE_STACK)
		return ((const struct stack *)entry)->callers;
	return table == TABLE_WORDS ? ((const struct words *)entry)->before : 0;
}

void dictionary_init(struct dictionary *dictionary);
void dictionary_deinit(struct dictionary *dictionary);

/* One more than the table's highest number. */
size_t dictionary_size(const struct dictionary *dictionary, enum table_id table);
/* Of all tables together. */
size_t dictionary_entries(const struct dictionary *dictionary);

static inline const char *dictionary_text(const struct dictionary *dictionary, string_id id)
{
	return dictionary->strings[id].key;
}

/* Finds or adds. A process or thread that is there already takes on the rest of `entry`. */
uint32_t dictionary_add(struct dictionary *dictionary, enum table_id table, const void *entry);
/* These two return -1 for what is not there. */
int64_t dictionary_find(struct dictionary *dictionary, enum table_id table, const void *entry);
int64_t dictionary_find_string(struct dictionary *dictionary, const char *text);
string_id dictionary_add_string(struct dictionary *dictionary, const char *text);
stack_id dictionary_add_call(struct dictionary *dictionary, stack_id callers, frame_id leaf);
words_id dictionary_add_word(struct dictionary *dictionary, words_id before, const char *word);
/* The stack that frames are added to when their walk ended so. It is empty for STACK_WHOLE. */
stack_id dictionary_add_root(struct dictionary *dictionary, enum stack_end end);
stack_id dictionary_add_marker(struct dictionary *dictionary, stack_id callers, const char *name,
			       enum stack_end end);

/* These return stb_ds arrays for the caller to free, the root or first word first. */
frame_id *dictionary_list_frames(const struct dictionary *dictionary, stack_id stack);
const char **dictionary_list_words(const struct dictionary *dictionary, words_id words);
