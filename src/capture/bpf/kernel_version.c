#include "capture/bpf/kernel_version.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/containers.h"

#define VERSION(major, minor, patch) ((major)*1000000UL + (minor)*1000UL + (patch))
#define FIRST_BUILD_OF_RHEL_9_4 427

static const struct {
	unsigned long first, fixed;
} affected[] = {
	{ VERSION(5, 19, 0), VERSION(6, 1, 36) },
	{ VERSION(6, 2, 0), VERSION(6, 3, 10) },
};

static unsigned long parse_version(const char *text)
{
	unsigned long parts[3] = { 0 };
	char *end;
	for (size_t i = 0; i < COUNT_OF(parts); i++, text = end + 1) {
		parts[i] = strtoul(text, &end, 10);
		if (*end == ':') /* a package's epoch */
			parts[i] = strtoul(end + 1, &end, 10);
		if (*end != '.')
			break;
	}
	return VERSION(parts[0], parts[1], parts[2]);
}

/* Debian and Ubuntu call every kernel of a series x.y.0, and give the true version elsewhere. */
static unsigned long upstream_version(const struct kernel_names *kernel)
{
	const char *debian = strstr(kernel->build, " Debian ");
	const char *ubuntu = strrchr(kernel->signature, ' ');
	unsigned long named = parse_version(kernel->release);
	unsigned long stated = parse_version(debian ? debian + strlen(" Debian ") : ubuntu ?: "");
	return stated / 1000 == named / 1000 ? stated : named;
}

bool may_deadlock_on_user_reads(const struct kernel_names *kernel)
{
	/* RHEL 9 stays at 5.14.0, and takes in newer code. That of Linux 6.4 came with its 9.4. */
	const char *rhel = "5.14.0-";
	if (strncmp(kernel->release, rhel, strlen(rhel)) == 0 && strstr(kernel->release, ".el9"))
		return strtoul(kernel->release + strlen(rhel), NULL, 10) < FIRST_BUILD_OF_RHEL_9_4;
	unsigned long version = upstream_version(kernel);
	for (size_t i = 0; i < COUNT_OF(affected); i++)
		if (version >= affected[i].first && version < affected[i].fixed)
			return true;
	return false;
}

/* If there is no such file, the text stays. */
static void read_line(const char *path, char *text, int size)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	if (file && fgets(text, size, file))
		text[strcspn(text, "\n")] = '\0';
}

struct error *check_kernel_version(void)
{
	struct utsname name;
	char signature[128] = "";
	uname(&name);
	/* Under `setarch --uname-2.6`, only /proc tells the truth. */
	read_line("/proc/sys/kernel/osrelease", name.release, sizeof name.release);
	read_line("/proc/version_signature", signature, sizeof signature);
	if (!may_deadlock_on_user_reads(
		    &(struct kernel_names){ name.release, name.version, signature }))
		return NULL;
	struct error *error =
		error_new("Linux %s can freeze when BPF reads a program's memory\n"
			  "Update the kernel: 6.1.36, 6.3.10, 6.4 and RHEL 9.4 have the fix.",
			  name.release);
	error->errnum = EDEADLK;
	return error;
}
