/* print_frames FILE: the function, type and flags of each of its frames. */
#include "base/cleanup.h"

#include "recording/recording.h"

int main(int argc, char **argv)
{
	AUTO(recording_cleanup) struct recording *recording = NULL;
	AUTO_ERROR struct error *error = recording_open(argv[argc - 1], &recording);
	if (error) {
		fprintf(stderr, "%s\n", error->message);
		return 1;
	}
	const struct dictionary *names = &recording->dictionary;
	for (frame_id id = 1; id < dictionary_size(names, TABLE_FRAME); id++)
		printf("%s\t%u\t%u\n", dictionary_text(names, names->frames[id].function),
		       names->frames[id].type, names->frames[id].flags);
	return 0;
}
