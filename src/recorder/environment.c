#include "recorder/environment.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "recorder/secrets.h"
#include "recording/events.h"
#include "target/proc.h"

#define MOST_BYTES (8 << 20) /* more than an exec takes */
#define LONGEST_NAME 256
#define LONGEST_VALUE 4096
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-%"

/* Patterns, between spaces. */
static const char affect_speed[] =
	"LD_PRELOAD LD_LIBRARY_PATH LD_BIND_NOW GLIBC_TUNABLES MALLOC_* TCMALLOC_* MIMALLOC_* "
	"OMP_* GOMP_* KMP_* *_NUM_THREADS GOMAXPROCS GOGC GOMEMLIMIT GODEBUG UV_THREADPOOL_SIZE "
	"TOKIO_WORKER_THREADS PYTHONMALLOC PYTHONOPTIMIZE PYTHONUNBUFFERED PYTHONHASHSEED "
	"PYTHON_GIL PYTHON_JIT RUBY_GC_* RUBY_YJIT_ENABLE LANG LC_ALL LC_COLLATE LC_CTYPE "
	"LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TZ";
static const char hold_options[] = "JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS NODE_OPTIONS";
/* A shell sets these as it goes. */
static const char come_and_go[] = "_ OLDPWD PWD SHLVL COLUMNS LINES";

static bool is_among(const char *patterns, const char *name)
{
	AUTO_FREE char *copy = xstrdup(patterns);
	for (char *rest = copy, *pattern; (pattern = strsep(&rest, " "));)
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	return false;
}

static bool is_wanted(const struct environment_policy *policy, const char *name)
{
	array_each(pattern, policy->wanted)
		if (fnmatch(*pattern, name, 0) == 0)
			return true;
	return false;
}

/* NULL if only its name is stored. */
static char *value_to_store(const struct environment_policy *policy, const char *name,
			    const char *value)
{
	bool holds_options = policy->arguments && is_among(hold_options, name);
	bool is_listed = holds_options || is_among(affect_speed, name);
	if (!is_listed && !is_wanted(policy, name))
		return NULL;
	if (names_secret(name, strlen(name)))
		return xstrdup(REDACTED);
	if (!is_listed)
		return redact_value(value);
	return holds_options && !policy->whole_arguments ? redact_options(value) : xstrdup(value);
}

void describe_variable(struct facts *facts, const struct environment_policy *policy,
		       const char *entry)
{
	size_t length = strspn(entry, NAME_LETTERS);
	if (!length || length > LONGEST_NAME || entry[length] != '=')
		return;
	AUTO_FREE char *key = xasprintf(ENVIRONMENT_PREFIX "%.*s", (int)length, entry);
	const char *name = key + strlen(ENVIRONMENT_PREFIX);
	AUTO_FREE char *value = value_to_store(policy, name, entry + length + 1);
	if (value)
		facts_set(facts, key, "%.*s%s", LONGEST_VALUE, value,
			  strlen(value) > LONGEST_VALUE ? "[cut]" : "");
	else
		facts_put(facts, key, is_among(come_and_go, name) ? FACT_IDENTITY : FACT_PLAIN,
			  VARIABLE_SET);
}

void describe_environment(struct facts *facts, const struct environment_policy *policy, pid_t pid)
{
	size_t size;
	AUTO_FREE char *entries = proc_read(pid, "environ", MOST_BYTES, &size);
	if (!entries) {
		facts_lack(facts, "env", "cannot read it: %s", strerror(errno));
		return;
	}
	for (const char *entry = entries; entry < entries + size; entry += strlen(entry) + 1)
		describe_variable(facts, policy, entry);
}
