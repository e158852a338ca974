#include "runtimes/python/python.h"

#include <string.h>

#include "base/containers.h"

static const struct python_version versions[] = {
#include "runtimes/python/layouts.h"
};

/* As PY_VERSION_HEX; 0 before 3.9. Until Py_Version came, what each version added must tell. */
static uint32_t read_version(const struct exports *exports)
{
	uint32_t version = 0;
	uint64_t stated = exports_find(exports, "Py_Version");
	if (stated)
		return exports_read(exports, stated, &version, sizeof version) ? version : 0;
	if (exports_find(exports, "PyIter_Send"))
		return 0x030a00f0;
	return exports_find(exports, "PyCMethod_New") ? 0x030900f0 : 0;
}

static const struct python_version *find_version(uint32_t number, bool is_free_threaded)
{
	bool is_final = (number & 0xf0) == 0xf0;
	for (size_t i = 0; READS_RUNTIMES && is_final && i < COUNT_OF(versions); i++)
		if (number >> 16 == (0x300U | versions[i].layout.minor) &&
		    versions[i].layout.is_free_threaded == is_free_threaded)
			return &versions[i];
	return NULL;
}

/* The interpreter's state is large, and may change in a patch release. */
static void take_stated_offsets(const struct exports *exports,
				const struct python_stated_offsets *stated,
				struct runtime_plan *plan)
{
	uint64_t words[256];
	if (!stated->first_thread ||
	    !exports_read(exports, plan->roots[PYTHON_RUNTIME], words, sizeof words) ||
	    memcmp(words, "xdebugpy", sizeof *words) != 0)
		return;
	plan->python.first_thread = words[stated->first_thread / 8];
	plan->python.interpreter_gil = words[stated->interpreter_gil / 8];
	plan->python.collecting = words[stated->collector / 8] + words[stated->collecting / 8];
}

static void refuse(uint32_t number, bool is_free_threaded, struct runtime_image *image)
{
	AUTO_FREE char *name = number ? xasprintf("Python %u.%u%s%s", number >> 24,
						  number >> 16 & 255, is_free_threaded ? "t" : "",
						  (number & 0xf0) == 0xf0 ? "" : " (a prerelease)")
				      : xstrdup("A Python older than 3.9");
	snprintf(image->refusal, sizeof image->refusal,
		 "%s has only native frames: dwell reads CPython 3.9 to 3.14 and 3.14t, on x86-64.",
		 name);
}

static bool detect(const struct exports *exports, struct runtime_image *image)
{
	image->code_address = exports_find(exports, "PyEval_EvalCode");
	if (!image->code_address)
		return false;
	struct runtime_plan *plan = &image->plan;
	plan->roots[PYTHON_RUNTIME] = exports_find(exports, "_PyRuntime");
	plan->roots[PYTHON_CODE_TYPE] = exports_find(exports, "PyCode_Type");
	plan->roots[PYTHON_COROUTINE_TYPE] = exports_find(exports, "PyCoro_Type");
	plan->roots[PYTHON_GENERATOR_TYPE] = exports_find(exports, "PyGen_Type");
	uint32_t number = read_version(exports);
	bool is_free_threaded = exports_find(exports, "_Py_DecRefShared");
	const struct python_version *version = find_version(number, is_free_threaded);
	if (!version || !plan->roots[PYTHON_RUNTIME] || !plan->roots[PYTHON_CODE_TYPE]) {
		refuse(number, is_free_threaded, image);
		return true;
	}
	plan->kind = RUNTIME_PYTHON;
	plan->python = version->layout;
	plan->has_tasks = version->layout.thread_tasks;
	take_stated_offsets(exports, &version->stated, plan);
	return true;
}

static void walk_frames(walked_memory memory, struct runtime_walk *walk)
{
	python_begin(memory, walk);
	for (int step = 0; step < MAX_WALK_STEPS && !python_step(memory, walk);)
		step++;
}

static bool copy_code(walked_memory memory, struct runtime_walk *walk,
		      const struct runtime_note *note)
{
	walk->last_code = 0;
	walk->code.key = note->key;
	return python_copy_code(memory, walk, note->address);
}

/* The path from the name of its installed package on; or NULL. */
static const char *installed_part(const char *file)
{
	const char *folder = strstr(file, "/site-packages/") ?: strstr(file, "/dist-packages/");
	return folder ? folder + strlen("/site-packages/") : NULL;
}

static bool is_standard(const char *file)
{
	return !installed_part(file) &&
	       (fits_pattern("<frozen *", file) || fits_pattern("*/lib/python3.[0-9]*/*", file) ||
		fits_pattern("*/lib64/python3.[0-9]*/*", file));
}

/* It is what -m runs, what an installer's script in bin calls, or where the main file lies. */
static char *find_own_package(const struct runtime_call *calls, size_t count)
{
	const struct runtime_call *root = &calls[count - 1];
	bool is_main_file = strcmp(root->function, "<module>") == 0;
	if (!is_main_file && strcmp(root->function, "_run_module_as_main") != 0)
		return NULL;
	const char *name = basename(root->file);
	count -= is_main_file && fits_pattern("*bin/*", root->file) && !fits_pattern("*.py", name);
	while (count && is_standard(calls[count - 1].file))
		count--;
	const char *part = count ? installed_part(calls[count - 1].file) : NULL;
	return part ? xstrndup(part, strcspn(part, "/")) : NULL;
}

static unsigned roles_of_file(const char *file, const char *own_package)
{
	const char *part = installed_part(file);
	if (part) {
		size_t length = strcspn(part, "/");
		bool is_own = own_package && strlen(own_package) == length &&
			      strncmp(part, own_package, length) == 0;
		return is_own ? 0 : ROLE_LIBRARY;
	}
	if (fits_pattern("<frozen importlib._bootstrap*", file))
		return ROLE_LIBRARY | ROLE_IMPORT;
	return is_standard(file) ? ROLE_LIBRARY : 0;
}

/* A program that has the interpreter linked in also has functions of its own. */
static bool is_machinery(const char *binary_path, const char *function)
{
	return strstr(basename(binary_path), "python") || fits_pattern("Py*", function) ||
	       fits_pattern("_Py*", function);
}

const struct runtime_type python_runtime = {
	.global_lock = "the GIL",
	.evaluator = "_PyEval_EvalFrameDefault",
	.detect = detect,
	.walk = walk_frames,
	.copy_code = copy_code,
	.list_tasks = python_list_tasks,
	.walk_task = python_walk_task,
	.line_at = python_line_at,
	.find_own_package = find_own_package,
	.roles_of_file = roles_of_file,
	.is_machinery = is_machinery,
};
