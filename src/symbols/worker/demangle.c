#include "symbols/worker/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "symbols/protocol.h"

enum {
	/* libiberty refuses a longer name unless told not to, as it works on the stack. */
	SHORT_SYMBOL_BYTES = DEMANGLE_RECURSION_LIMIT / 2,
	STACK_BYTES_PER_BYTE = 1024,
	BASE_STACK_BYTES = 64 << 20,
	/* A symbol refers back to its own parts, so its text can double with every few bytes. */
	MAX_DEMANGLED_BYTES = 1 << 20,
	MAX_SCOPES = 1024,
	MAX_FOLDED_DEPTH = 8,
};

static const char *const clone_suffixes[] = {
	"isra", "constprop",  "part",	"cold",	       "lto_priv",
	"llvm", "localalias", "__uniq", "specialized", "__part",
};

static bool is_clone_suffix(const char *text)
{
	for (size_t i = 0; i < COUNT_OF(clone_suffixes); i++) {
		size_t length = strlen(clone_suffixes[i]);
		if (strncmp(text, clone_suffixes[i], length) != 0)
			continue;
		/* Without a number, "part" could be the name of a Go function. */
		if (text[length] == '.' && isdigit((unsigned char)text[length + 1]))
			return true;
	}
	return strcmp(text, "cold") == 0 || strcmp(text, "localalias") == 0;
}

static void cut_clone_suffixes(char *name)
{
	for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		if (dot > name && is_clone_suffix(dot + 1)) {
			*dot = '\0';
			return;
		}
	}
}

/* Such as [abi:cxx11], which is no part of the source's name. */
static void cut_abi_tags(char *name)
{
	char *to = name;
	for (const char *at = name; *at;) {
		const char *end =
			*at == '[' && !strncmp(at, "[abi:", 5) ? strchrnul(at, ']') : NULL;
		if (end)
			at = end + !!*end;
		else
			*to++ = *at++;
	}
	*to = '\0';
}

/* A thunk adjusts `this` and goes on as the method, whose body the compiler may copy into it. */
static void cut_thunk_prefix(char *symbol)
{
	if (strncmp(symbol, "_ZT", 3) != 0 || !symbol[3] || !strchr("hvc", symbol[3]))
		return;
	const char *method = symbol + 3 + strspn(symbol + 3, "chvn0123456789_");
	memmove(symbol + 2, method, strlen(method) + 1);
}

struct demangling {
	const char *symbol;
	int options;
	uint8_t *text;
	void *tree; /* the memory of the parsed symbol, if that was needed */
	bool succeeded;
	jmp_buf enough;
};

static void collect(const char *piece, size_t size, void *context)
{
	struct demangling *job = context;
	put_bytes(&job->text, piece, size);
	if (arrlen(job->text) > MAX_DEMANGLED_BYTES)
		longjmp(job->enough, 1); /* the demangler has nothing on the heap */
}

/* Takes the template arguments and parameters from each part of a qualified name. */
static void prune(struct demangle_component *part, struct demangle_component *dots, int *budget)
{
	if (!part || --*budget < 0)
		return;
	switch (part->type) {
	case DEMANGLE_COMPONENT_TYPED_NAME:
		*part = *part->u.s_binary.left;
		prune(part, dots, budget);
		return;
	case DEMANGLE_COMPONENT_TEMPLATE:
		part->u.s_binary.right = dots;
		break;
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
		prune(part->u.s_binary.right, dots, budget);
		break;
	case DEMANGLE_COMPONENT_TAGGED_NAME:
	case DEMANGLE_COMPONENT_CONST_THIS:
		break;
	default:
		return;
	}
	prune(part->u.s_binary.left, dots, budget);
}

static bool print_pruned(struct demangling *job)
{
	struct demangle_component dots,
		*name = cplus_demangle_v3_components(job->symbol, job->options, &job->tree);
	cplus_demangle_fill_name(&dots, "...", strlen("..."));
	prune(name, &dots, &(int){ MAX_SCOPES });
	array_clear(job->text);
	return name && cplus_demangle_print_callback(job->options, name, collect, job);
}

/* The whole name may be too long, or too deep for libiberty, as with a pack of 1,000 arguments. */
static void *run_demangler(void *context)
{
	struct demangling *job = context;
	if (!setjmp(job->enough))
		job->succeeded =
			cplus_demangle_v3_callback(job->symbol, job->options, collect, job);
	if (job->succeeded || strncmp(job->symbol, "_Z", 2) != 0)
		return NULL;
	if (!setjmp(job->enough))
		job->succeeded = print_pruned(job);
	return NULL;
}

static void run_demangler_on_large_stack(struct demangling *job)
{
	pthread_attr_t attributes;
	pthread_t thread;
	job->options |= DMGL_NO_RECURSE_LIMIT;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes,
				  BASE_STACK_BYTES + strlen(job->symbol) * STACK_BYTES_PER_BYTE);
	if (pthread_create(&thread, &attributes, run_demangler, job) == 0)
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

/* NULL if it is no C++ symbol. */
static char *demangle(const char *symbol, int options)
{
	struct demangling job = { .symbol = symbol, .options = options };
	if (strlen(symbol) > SHORT_SYMBOL_BYTES)
		run_demangler_on_large_stack(&job);
	else
		run_demangler(&job);
	char *text =
		job.succeeded && job.text ? xstrndup((char *)job.text, arrlen(job.text)) : NULL;
	arrfree(job.text);
	free(job.tree);
	if (text)
		cut_abi_tags(text);
	return text;
}

/* Writes template arguments that lie deeper as "<...>". False if it still had to be cut. */
static bool fold_templates(const char *name, int most_depth, char folded[MAX_TEXT_BYTES + 1])
{
	size_t size = 0, literal = 0;
	for (int depth = 0; *name && size + strlen("<...") <= MAX_TEXT_BYTES; name++) {
		if (*name == 'o' && strncmp(name, "operator", 8) == 0)
			literal = 8 + strspn(name + 8, "<>=-");
		depth -= !literal && depth && *name == '>';
		if (depth <= most_depth)
			folded[size++] = *name;
		if (!literal && *name == '<' && depth++ == most_depth)
			size = stpcpy(folded + size, "...") - folded;
		literal -= !!literal;
	}
	folded[size] = '\0';
	return !*name;
}

/* A function's own name comes last, so the end must not be what goes. */
static char *shorten(const char *name)
{
	if (strlen(name) <= MAX_TEXT_BYTES)
		return xstrdup(name);
	char folded[MAX_TEXT_BYTES + 1];
	for (int depth = MAX_FOLDED_DEPTH; !fold_templates(name, depth, folded) && depth;)
		depth--;
	return xstrdup(folded);
}

char *display_name(const char *symbol)
{
	/* glibc's prefix for calls that stay inside the library. */
	if (strncmp(symbol, "__GI_", strlen("__GI_")) == 0)
		symbol += strlen("__GI_");
	/* glibc's public function only jumps to this one, and so is never on the stack itself. */
	if (strcmp(symbol, "__pthread_mutex_unlock_usercnt") == 0)
		symbol = "pthread_mutex_unlock";
	AUTO_FREE char *bare = xstrndup(symbol, strcspn(symbol, "@"));
	cut_clone_suffixes(bare);
	cut_thunk_prefix(bare);
	/* Rust's legacy names are valid C++ ones, with the hash as their last part. */
	AUTO_FREE char *demangled = rust_demangle(bare, 0) ?: demangle(bare, DMGL_ANSI);
	return shorten(demangled ?: bare);
}

char *enclosing_function_name(const char *symbol)
{
	return demangle(symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP) ?: xstrdup(symbol);
}

char *variable_display_name(const char *symbol)
{
	char *name = display_name(symbol), *dot = strrchr(name, '.');
	if (dot && dot > name && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
	return name;
}
