#include "target/account.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "base/memory.h"

static const struct passwd *find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	char *end;
	unsigned long uid = strtoul(name, &end, 10);
	bool is_uid = isdigit((unsigned char)*name) && !*end && uid == (uid_t)uid;
	return user || !is_uid ? user : getpwuid(uid);
}

struct error *account_init(struct account *account, const char *name)
{
	const struct passwd *user = find_user(name);
	if (!user)
		return error_new("there is no user '%s'", name);
	if (geteuid() != 0 && geteuid() != user->pw_uid)
		return error_new("only root can run a command as %s\nRun dwell with sudo.", name);
	*account = (struct account){ xstrdup(user->pw_name), xstrdup(user->pw_dir), user->pw_uid,
				     user->pw_gid };
	return NULL;
}

void account_deinit(struct account *account)
{
	free(account->name);
	free(account->home);
}

bool account_assume(const struct account *account)
{
	uid_t uid = account->uid;
	gid_t gid = account->gid;
	if (geteuid() == 0 && (initgroups(account->name, gid) < 0 || setresgid(gid, gid, gid) < 0 ||
			       setresuid(uid, uid, uid) < 0))
		return false;
	return setenv("HOME", account->home, 1) == 0 && setenv("USER", account->name, 1) == 0 &&
	       setenv("LOGNAME", account->name, 1) == 0;
}
