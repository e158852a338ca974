/* What stacks and sockets say of the places where threads wait: the evidence for idle.c. */
#pragma once
#include "query/slices.h"
#include "recording/frame_meanings.h"

/* A stack, whatever its addresses, in all the threads of one program. */
struct place {
	uint64_t key;
	uint64_t native_key; /* the same, without a script's frames */
	string_id leaf;
	bool is_cut, has_script;
	uint32_t depth;
	uint8_t purpose;    /* enum purpose: that of the innermost frame with one */
	bool is_loop;	    /* it ends in poll, select or epoll_wait */
	uint8_t directions; /* of the sockets that were waited on there */
	bool has_stranger;  /* a connection of unknown direction */
	/* The first of each that was seen there, and whether there was another. */
	thread_id thread;
	string_id object, passing_peer;
	bool has_many_threads, has_many_objects, has_many_passing_peers;
};

struct places {
	struct place *all;	 /* stb_ds map. The first stands for none */
	uint32_t *of_situations; /* indexes of those; 0 unless it is a wait with a stack */
	uint8_t *directions;	 /* by situation: as recorded, or else as the addresses suggest */
};

void places_init(struct places *places, const struct recording *recording,
		 const struct situation_entry *situations);
void places_deinit(struct places *places);
