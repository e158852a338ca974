#include "target/machine.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"

void read_machine_identity(struct machine_identity *identity)
{
	*identity = (struct machine_identity){ 0 };
	gethostname(identity->host, sizeof identity->host - 1);
	AUTO_FCLOSE FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
	if (boot && fgets(identity->boot, sizeof identity->boot, boot))
		identity->boot[strcspn(identity->boot, "\n")] = '\0';
}

uint64_t read_steal_ns(void)
{
	enum {
		STEAL_COLUMN = 8
	};
	char line[256];
	AUTO_FCLOSE FILE *stat = fopen("/proc/stat", "re");
	if (!stat || !fgets(line, sizeof line, stat))
		return 0;
	char *at = line + strlen("cpu");
	uint64_t ticks = 0;
	for (int column = 1; column <= STEAL_COLUMN; column++)
		ticks = strtoull(at, &at, 10);
	return ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}
