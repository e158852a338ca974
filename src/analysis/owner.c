#include "analysis/owner.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"

/* Each list is of globs, and ends with NULL. */

static const char *const loaders[] = { "*/ld-linux*", "*/ld-2.*.so*", NULL };

/* musl's loader is its libc too. */
static const char *const runtime_modules[] = {
	"*/libc.so*",
	"*/libc-2.*",
	"*/libc.musl*",
	"*/ld-musl*",
	"*/libm.so*",
	"*/libm-2.*",
	"*/libpthread*",
	"*/librt[.-]*",
	"*/libdl[.-]*",
	"*/libstdc++*",
	"*/libc++*",
	"*/libgcc_s*",
	"*/libgomp*",
	"*/libstd-*.so",
	"*/lib[atl]san.so*",
	"*/libubsan.so*",
	"*vdso[].]*",
	"?vsyscall?",
	NULL,
};

static const char *const system_libraries[] = { "/usr/lib*.so*", "/lib*.so*", NULL };

static const char *const runtime_files[] = {
	"/usr/include/*",      "*/include/c++/*",
	"/usr/lib/gcc/*",      "*/lib/clang/*/include/*",
	"*/sysdeps/*",	       "/rustc/*",
	"*/rustlib/src/*",     "*/library/std/src/*",
	"*/go*/src/runtime/*", NULL,
};

static const char *const headers[] = { "*.h", "*.hh", "*.hpp", "*.hxx", "*.inl", "*.tcc", NULL };

/* For runtimes that are linked statically, and have no debug information. */
/* clang-format off */
static const char *const runtime_functions[] = {
	/* C reserves these for the implementation. */
	"__*", "_start", "_init", "_fini", "_IO_*", "_dl_*", "_int_*", "_exit", "_Exit", "_Fork",
	"_Unwind_*", "*@plt",
	/* The calls in which C programs wait, allocate, and start threads. */
	"pthread_*", "sem_*wait", "sem_post", "futex_wait*", "futex_wake*", "lll_*", "start_thread",
	"clone", "clone3", "libc_start_*", "syscall", "read", "readv", "pread", "pread64", "write",
	"writev", "pwrite", "pwrite64", "recv", "recvfrom", "recvmsg", "send", "sendto", "sendmsg",
	"accept", "accept4", "connect", "poll", "ppoll", "select", "pselect", "epoll_wait",
	"epoll_pwait", "sleep", "usleep", "nanosleep", "clock_nanosleep", "clock_gettime", "pause",
	"sigwait*", "sigtimedwait", "sigsuspend", "wait", "wait[34]", "waitpid", "waitid", "fork",
	"vfork", "fsync", "fdatasync", "open", "open64", "openat", "close", "ioctl", "flock",
	"fcntl", "fread", "fwrite", "fgets", "fflush", "getline", "getdelim", "new_do_write",
	"printf", "fprintf", "vfprintf", "sched_yield", "malloc", "calloc", "realloc", "free",
	"memcpy", "memmove", "memset", "mmap", "munmap", "exit",
	/* C++ and Rust. */
	"std::*", "operator new*", "operator delete*", "execute_native_thread_routine", "core::*",
	"alloc::*", "<std::*", "<core::*", "<alloc::*",
	/* Go. */
	"runtime[./]*", "syscall.*", "internal/*", "sync[./]*", "os.*", "net.*", "time.Sleep",
	NULL,
};
/* clang-format on */

/* Remembers for each string whether it is in a list, since many frames share one. */
struct list {
	const char *const *globs;
	enum __attribute__((packed)) {
		NOT_ASKED,
		ABSENT,
		LISTED
	} * answers;
};

enum {
	LOADERS,
	RUNTIME_MODULES,
	SYSTEM_LIBRARIES,
	RUNTIME_FILES,
	HEADERS,
	RUNTIME_FUNCTIONS
};

static bool is_listed(struct list *list, const struct dictionary *dictionary, string_id id)
{
	const char *text = dictionary_text(dictionary, id);
	for (const char *const *glob = list->globs; !list->answers[id]; glob++) {
		if (!*glob)
			list->answers[id] = ABSENT;
		else if ((**glob == *text || strchr("*?", **glob)) && fnmatch(*glob, text, 0) == 0)
			list->answers[id] = LISTED;
	}
	return list->answers[id] == LISTED;
}

static enum owner find_owner(struct list *lists, const struct dictionary *dictionary,
			     const struct frame *frame)
{
	if (frame->type == FRAME_KERNEL || frame->type == FRAME_MARKER)
		return OWNER_RUNTIME;
	if (frame->type != FRAME_NATIVE)
		return OWNER_PROGRAM;
	string_id path = dictionary->modules[frame->module].path;
	if (is_listed(&lists[LOADERS], dictionary, path))
		return OWNER_LOADER;
	if (is_listed(&lists[RUNTIME_MODULES], dictionary, path) ||
	    is_listed(&lists[RUNTIME_FILES], dictionary, frame->file) ||
	    is_listed(&lists[RUNTIME_FUNCTIONS], dictionary, frame->function))
		return OWNER_RUNTIME;
	if ((frame->flags & FRAME_INLINED) && is_listed(&lists[HEADERS], dictionary, frame->file))
		return OWNER_HELPER;
	return is_listed(&lists[SYSTEM_LIBRARIES], dictionary, path) ? OWNER_LIBRARY
								     : OWNER_PROGRAM;
}

uint8_t *find_owners(const struct dictionary *dictionary)
{
	struct list lists[] = {
		[LOADERS] = { .globs = loaders },
		[RUNTIME_MODULES] = { .globs = runtime_modules },
		[SYSTEM_LIBRARIES] = { .globs = system_libraries },
		[RUNTIME_FILES] = { .globs = runtime_files },
		[HEADERS] = { .globs = headers },
		[RUNTIME_FUNCTIONS] = { .globs = runtime_functions },
	};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		lists[i].answers = xcalloc(dictionary_size(dictionary, TABLE_STRING), 1);
	size_t frames = dictionary_size(dictionary, TABLE_FRAME);
	uint8_t *owners = xcalloc(frames, 1);
	for (frame_id id = 1; id < frames; id++)
		owners[id] = find_owner(lists, dictionary, &dictionary->frames[id]);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		free(lists[i].answers);
	return owners;
}
