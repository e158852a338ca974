#include "analysis/profile/site.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "recording/folding.h"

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
		return frame->flags & ROLE_LIBRARY ? OWNER_LIBRARY : OWNER_PROGRAM;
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

const char *find_package(const struct dictionary *dictionary, frame_id id)
{
	static const char *const homes[] = { "/site-packages/", "/dist-packages/", "/lib-dynload/",
					     "/node_modules/",	"<frozen ",	   "node:" };
	const struct frame *frame = &dictionary->frames[id];
	bool is_script = frame_is_script(frame);
	if (is_script && !(frame->flags & ROLE_LIBRARY))
		return NULL;
	const char *path = dictionary_text(
		dictionary, is_script ? frame->file : dictionary->modules[frame->module].path);
	for (size_t i = 0; i < COUNT_OF(homes); i++)
		if (strstr(path, homes[i]))
			return strstr(path, homes[i]) + strlen(homes[i]);
	const char *version = is_script ? strstr(path, "/python3.") : NULL;
	const char *slash = version ? strchr(version + 1, '/') : NULL;
	return slash ? slash + 1 : NULL;
}

char *callee_name(const struct dictionary *dictionary, frame_id callee)
{
	const struct frame *frame = &dictionary->frames[callee];
	const char *function = dictionary_text(dictionary, frame->function);
	const char *package = find_package(dictionary, callee);
	if (!package)
		return xstrdup(function);
	int length = strcspn(package, "/.>");
	if (frame->flags & (FRAME_UNNAMED | ROLE_IMPORT))
		return xstrndup(package, length);
	const char *dot = frame_is_script(frame) ? strrchr(function, '.') : NULL;
	return xasprintf("%.*s.%s", length, package, dot ? dot + 1 : function);
}

struct landmark {
	stack_id at;
	frame_id callee, host;
};

/* Each stack's follow from its callers', so that depth costs nothing. */
struct landmarks {
	struct landmark program; /* the innermost frame of the program */
	struct landmark code;	 /* the same, or of a library */
	struct landmark script;	 /* the innermost of the user's script, or else of its libraries */
	frame_id collector;
	frame_id named; /* the innermost of those that has a name */
	frame_id root;
	frame_id host; /* of the code since the last real call, the outermost */
	stack_id path;
	unsigned roles;
};

static void note_callee(struct landmark *landmark, frame_id id, const struct frame *frame)
{
	if (!landmark->callee && !(frame->flags & (FRAME_INLINED | FRAME_UNNAMED)))
		landmark->callee = id;
}

static void extend_script(const struct sites *sites, stack_id id, struct landmarks *marks)
{
	const struct dictionary *dictionary = sites->dictionary;
	frame_id leaf = dictionary->stacks[id].leaf;
	const struct frame *frame = &dictionary->frames[leaf];
	struct landmark *script = &marks->script;
	if (frame->flags & ROLE_COLLECTOR)
		marks->collector = leaf;
	else if (frame_is_script(frame) && !(frame->flags & FRAME_UNNAMED) &&
		 sites->owners[leaf] >= sites->owners[dictionary->stacks[script->at].leaf])
		*script = (struct landmark){ .at = id, .host = leaf };
	else if (!script->at || script->callee || frame->flags & ROLE_MACHINERY)
		return;
	else if (find_package(dictionary, leaf)) /* a stripped extension still has that name */
		script->callee = leaf;
	else
		note_callee(script, leaf, frame);
}

static struct landmarks extend(const struct sites *sites, stack_id id)
{
	struct stack stack = sites->dictionary->stacks[id];
	const struct frame *frame = &sites->dictionary->frames[stack.leaf];
	enum owner owner = sites->owners[stack.leaf];
	struct landmarks marks = sites->landmarks[stack.callers];
	if (!stack.callers)
		marks.root = stack.leaf;
	if (owner >= OWNER_HELPER || !marks.code.at || !marks.code.callee)
		marks.path = id;

	if (!(frame->flags & FRAME_INLINED))
		marks.host = 0;
	if (!marks.host && owner >= OWNER_LIBRARY)
		marks.host = stack.leaf;

	if (owner == OWNER_PROGRAM)
		marks.program = (struct landmark){ .at = id, .host = marks.host };
	else
		note_callee(&marks.program, stack.leaf, frame);
	if (owner >= OWNER_LIBRARY)
		marks.code = (struct landmark){ .at = id, .host = marks.host };
	else
		note_callee(&marks.code, stack.leaf, frame);
	if (owner >= OWNER_LIBRARY && !(frame->flags & FRAME_UNNAMED))
		marks.named = stack.leaf;
	marks.roles |= frame->flags & ALL_ROLES;
	extend_script(sites, id, &marks);
	/* A script's path ends with the library function that it called. */
	const struct landmarks *before = &sites->landmarks[stack.callers];
	bool is_callee =
		marks.script.callee != before->script.callee && !(frame->flags & FRAME_UNNAMED);
	if (marks.script.at)
		marks.path = marks.script.at == id || is_callee || frame->flags & ROLE_COLLECTOR
				     ? id
				     : before->path;
	return marks;
}

void sites_init(struct sites *sites, const struct dictionary *dictionary)
{
	size_t stacks = dictionary_size(dictionary, TABLE_STACK);
	*sites = (struct sites){ .dictionary = dictionary,
				 .owners = find_owners(dictionary),
				 .landmarks = xcalloc(stacks, sizeof *sites->landmarks) };
	for (stack_id id = 1; id < stacks; id++)
		sites->landmarks[id] = extend(sites, id);
}

void sites_deinit(struct sites *sites)
{
	free(sites->owners);
	free(sites->landmarks);
}

struct site sites_find(const struct sites *sites, stack_id user_stack, enum thread_state state)
{
	const struct dictionary *dictionary = sites->dictionary;
	const struct landmarks *marks = &sites->landmarks[user_stack];
	const struct frame *root = &dictionary->frames[marks->root];
	struct site site = { .path = marks->path,
			     .roles = marks->roles,
			     .end = root->type == FRAME_MARKER ? root->end : STACK_WHOLE };
	struct landmark mark =
		state == STATE_BLOCKED && marks->program.at ? marks->program : marks->code;
	if (marks->collector && marks->script.at) {
		site.frame = site.host = marks->collector;
		site.anchor = marks->script.host;
		return site;
	}
	if (marks->script.at)
		mark = marks->script;
	frame_id leaf = dictionary->stacks[user_stack].leaf;
	if (mark.at && dictionary->frames[leaf].type == FRAME_MARKER) {
		site.frame = site.host = leaf;
		site.anchor = marks->script.at ? mark.host : marks->named;
		site.path = user_stack;
		return site;
	}
	if (!mark.at) {
		bool is_loading = sites->owners[marks->root] == OWNER_LOADER;
		site.frame = is_loading ? marks->root : dictionary->stacks[user_stack].leaf;
		site.host = site.frame;
		return site;
	}
	site.frame = dictionary->stacks[mark.at].leaf;
	site.host = mark.host;
	site.callee = mark.callee;
	if (dictionary->frames[site.frame].flags & FRAME_UNNAMED)
		site.anchor = sites->landmarks[mark.at].named;
	return site;
}

string_id site_function(const struct sites *sites, struct site site)
{
	const struct frame *frame = &sites->dictionary->frames[site.anchor ?: site.frame];
	return frame->type == FRAME_MARKER || (frame->flags & FRAME_UNNAMED) ? 0 : frame->function;
}
