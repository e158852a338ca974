/* play FILE: records the script on standard input. script.h has the language. */
#include <stdio.h>

#include "base/cleanup.h"
#include "scripted/scripted.h"

int main(int argc, char **argv)
{
	AUTO_FREE char *text = NULL;
	if (argc != 2 || getdelim(&text, &(size_t){ 0 }, '\0', stdin) < 0) {
		fputs("usage: play FILE <SCRIPT\n", stderr);
		return 2;
	}
	AUTO_ERROR struct error *error = scripted_record(text, argv[1]);
	if (error)
		fprintf(stderr, "play: %s\n", error->message);
	return error != NULL;
}
