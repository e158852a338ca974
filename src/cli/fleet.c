#include "cli/choices.h"
#include "cli/commands.h"

int fleet_main(int argc, char **argv)
{
	(void)argc;
	fail_usage("%s is not built yet", argv[0]);
}
