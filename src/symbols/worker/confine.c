#include "symbols/worker/confine.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's overflow id. Asking the name service would load its plug-ins. */
enum {
	NOBODY = 65534
};

/* A user namespace may have no such user, and a container's root no right to change users. */
static bool is_impossible_here(void)
{
	return errno == EINVAL || errno == EPERM;
}

static bool leave_root(void)
{
	return (setgroups(0, NULL) == 0 || is_impossible_here()) &&
	       (setresgid(NOBODY, NOBODY, NOBODY) == 0 || is_impossible_here()) &&
	       (setresuid(NOBODY, NOBODY, NOBODY) == 0 || is_impossible_here());
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capset, &header, none) == 0;
}

bool confine_worker(void)
{
	pid_t parent = getppid();
	if (chdir("/") != 0 || (geteuid() == 0 && !leave_root()) || !drop_capabilities())
		return false;
	/* A change of user resets the last two, so they come after it. */
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
	       prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}
