/* Names what a blocked thread waits for. docs/waits.md lists the forms. */
#pragma once
#include "recorder/kernel_frames.h"

struct wait_evidence {
	const struct wait_facts *facts;
	enum wait_kind kind; /* as find_wait_kind() gave it */
	struct kernel_wait kernel;
	const char *path;	  /* of a call that takes one, as it may be stored; or NULL */
	const char *data_name;	  /* of the variable at lock_address(), or NULL */
	const char *runtime_lock; /* the name of a runtime's own lock that is there, or NULL */
	const char *awaited_peer; /* the name of facts->awaited_peer, or NULL */
	enum waker_type waker_type;
	const char *waker_name; /* of a thread or outsider, or NULL */
};

struct wait_object {
	enum wait_kind kind; /* a poll turns out to be a wait for the network, or a pipe */
	string_id object, operation;
	uint32_t flags; /* enum sample_flag */
};

#define OTHER_ADDRESSES "[other]"

/* As the object of a wait on a connection to it. The caller frees it. */
char *name_endpoint(const struct endpoint *endpoint);

/* The address to put into stack_copy.data_address; 0 if the thread waits on none. */
uint64_t lock_address(const struct wait_facts *facts);

/*
 * The path that a call was given, from its root; or NULL. The caller frees it. So many of its
 * first bytes are from the kernel, and the rest is the program's text.
 */
char *join_given_path(const struct wait_facts *facts, size_t *trusted_bytes);

struct wait_object name_wait_object(struct dictionary *dictionary,
				    const struct wait_evidence *evidence);
