#include "symbols/worker/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <string.h>

#include "base/containers.h"
#include "symbols/protocol.h"

static const char *const clone_suffixes[] = {
	"isra", "constprop",  "part",	"cold",	       "lto_priv",
	"llvm", "localalias", "__uniq", "specialized",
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
	char *tag, *end;
	while ((tag = strstr(name, "[abi:")) && (end = strchr(tag, ']')))
		memmove(tag, end + 1, strlen(end + 1) + 1);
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
	/* Rust's legacy names are valid C++ ones, with the hash as their last part. */
	AUTO_FREE char *demangled = rust_demangle(bare, 0) ?: cplus_demangle_v3(bare, DMGL_ANSI);
	if (demangled)
		cut_abi_tags(demangled);
	return xstrndup(demangled ?: bare, MAX_TEXT_BYTES);
}

char *variable_display_name(const char *symbol)
{
	char *name = display_name(symbol), *dot = strrchr(name, '.');
	if (dot && dot > name && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
	return name;
}
