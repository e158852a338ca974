/* The forms of `dwell requests`, and its part of the first screen. docs/requests.md has them. */
#pragma once
#include "analysis/profile/profile.h"
#include "render/text/screen.h"

struct request;
struct traffic;

struct requests_choice {
	uint16_t *ports; /* stb_ds array; all addresses if it is empty */
	size_t limit;	 /* of the rows in a list */
};

/* These take the traffic of a detailed profile. */
void render_requests_text(const struct screen *screen, const struct traffic *traffic,
			  const struct requests_choice *choice);
void render_requests_json(FILE *out, const struct traffic *traffic,
			  const struct requests_choice *choice);

/* For `dwell why`: the path of some requests together. They are an stb_ds array, and not empty. */
void render_selected_text(const struct screen *screen, const struct traffic *traffic,
			  const struct request *const *requests, size_t limit);
void render_selected_json(FILE *out, const struct traffic *traffic,
			  const struct request *const *requests);

enum traffic_role {
	NO_TRAFFIC, /* to speak of */
	AS_CLIENT,
	AS_LOOP, /* it has no requests, but busy stretches of which some stand out */
	AS_SERVER,
};

/* Prints what matters of a server's requests or a client's calls, and says which it was. */
enum traffic_role print_requests_briefly(const struct screen *screen,
					 const struct profile *profile);
