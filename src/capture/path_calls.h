/* The system calls that take a path. Of two, it is the one that must exist already. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/system_calls.h"

struct path_call {
	char operation[9];
	uint8_t path;	 /* which argument */
	bool has_folder; /* the argument before it is the descriptor that a relative path starts at
			  */
};

/* clang-format off */
#define PLAIN(operation) { operation, 0, false }
#define AT(operation) { operation, 1, true }

/* From 424 on, all architectures have the same numbers. Debian 12's headers end at 450. */
static const struct path_call path_calls[] = {
#if defined(__x86_64__)
	[__NR_open] = PLAIN("open"), [__NR_creat] = PLAIN("open"), [__NR_stat] = PLAIN("stat"),
	[__NR_lstat] = PLAIN("stat"), [__NR_access] = PLAIN("access"),
	[__NR_readlink] = PLAIN("readlink"), [__NR_rename] = PLAIN("rename"),
	[__NR_unlink] = PLAIN("unlink"), [__NR_rmdir] = PLAIN("rmdir"), [__NR_mkdir] = PLAIN("mkdir"),
	[__NR_mknod] = PLAIN("mknod"), [__NR_link] = PLAIN("link"),
	[__NR_symlink] = { "symlink", 1, false }, [__NR_chmod] = PLAIN("chmod"),
	[__NR_chown] = PLAIN("chown"), [__NR_lchown] = PLAIN("chown"), [__NR_utime] = PLAIN("utime"),
	[__NR_utimes] = PLAIN("utime"),
#endif
	[__NR_openat] = AT("open"), [__NR_openat2] = AT("open"), [__NR_newfstatat] = AT("stat"),
	[__NR_statx] = AT("stat"), [__NR_statfs] = PLAIN("statfs"), [__NR_faccessat] = AT("access"),
	[__NR_faccessat2] = AT("access"), [__NR_readlinkat] = AT("readlink"),
	[__NR_renameat] = AT("rename"), [__NR_renameat2] = AT("rename"),
	[__NR_unlinkat] = AT("unlink"), [__NR_mkdirat] = AT("mkdir"), [__NR_mknodat] = AT("mknod"),
	[__NR_linkat] = AT("link"), [__NR_symlinkat] = { "symlink", 2, true },
	[__NR_fchmodat] = AT("chmod"), [452 /* fchmodat2 */] = AT("chmod"),
	[__NR_fchownat] = AT("chown"), [__NR_utimensat] = AT("utime"),
	[__NR_truncate] = PLAIN("resize"), [__NR_chdir] = PLAIN("chdir"),
	[__NR_chroot] = PLAIN("chroot"), [__NR_execve] = PLAIN("exec"), [__NR_execveat] = AT("exec"),
	[__NR_getxattr] = PLAIN("xattr"), [__NR_lgetxattr] = PLAIN("xattr"),
	[__NR_setxattr] = PLAIN("xattr"), [__NR_lsetxattr] = PLAIN("xattr"),
	[__NR_listxattr] = PLAIN("xattr"), [__NR_llistxattr] = PLAIN("xattr"),
	[__NR_removexattr] = PLAIN("xattr"), [__NR_lremovexattr] = PLAIN("xattr"),
};

#undef PLAIN
#undef AT
/* clang-format on */

/* NULL for any other call. */
static inline __attribute__((always_inline)) const struct path_call *find_path_call(uint64_t call)
{
	if (call >= sizeof path_calls / sizeof *path_calls)
		return 0;
	return *path_calls[call].operation ? &path_calls[call] : 0;
}
