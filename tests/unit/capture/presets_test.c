#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "capture/counters/catalog.h"
#include "capture/counters/native.h"
#include "capture/counters/preset_formulas.h"

static bool names_pmu(const struct preset_formula *formula, const char *pmu)
{
	AUTO_FREE char *list = xasprintf(" %s", formula->pmus ?: "");
	AUTO_FREE char *word = xasprintf(" %s ", pmu);
	return strstr(list, word);
}

static bool is_arm(const char *pmus)
{
	return strncmp(pmus, "arm_", 4) == 0;
}

/* The preset must come out as this very formula: no other shadows it, and each name encodes. */
static bool holds(const struct preset_formula *formula)
{
	AUTO_FREE char *name = xasprintf("PAPI_%s", formula->preset);
	AUTO(definition_deinit) struct definition preset = { 0 };
	define_preset(name, &preset);
	char sum[1000] = "";
	for (int i = 0; i < preset.term_count; i++) {
		int factor = preset.terms[i].factor;
		char *end = stpcpy(sum + strlen(sum), !i ? "" : factor < 0 ? " - " : " + ");
		if (abs(factor) != 1)
			end += snprintf(end, 16, "%d ", abs(factor));
		snprintf(end, 190, "%s", preset.terms[i].event.name);
	}
	if (strcmp(sum, formula->sum) == 0)
		return true;
	fprintf(stderr, "%s is '%s': %s\n", name, sum, preset.absence ?: "");
	return false;
}

/* libpfm4 takes its PMU once for a process. */
static bool all_hold_on(const char *pmu)
{
	pid_t child = fork();
	if (!child) {
		setenv("LIBPFM_FORCE_PMU", pmu, true);
		bool ok = cpu_is(pmu);
		for (size_t i = 0; i < preset_formula_count; i++)
			if (names_pmu(&preset_formulas[i], pmu))
				ok &= holds(&preset_formulas[i]);
		_exit(!ok);
	}
	int status;
	return waitpid(child, &status, 0) == child && status == 0;
}

static void every_x86_formula_encodes_on_each_of_its_pmus(void **state)
{
	(void)state;
	struct {
		char *key;
		bool value;
	} *seen = NULL;
	sh_new_strdup(seen);
	for (size_t i = 0; i < preset_formula_count; i++) {
		AUTO_FREE char *pmus = xstrdup(preset_formulas[i].pmus ?: "");
		for (char *rest, *pmu = strtok_r(pmus, " ", &rest); pmu;
		     pmu = strtok_r(NULL, " ", &rest))
			if (!is_arm(pmu))
				shput(seen, pmu, true);
	}
	assert_true(shlen(seen) >= 14);
	for (ptrdiff_t i = 0; i < shlen(seen); i++)
		if (!all_hold_on(seen[i].key))
			fail_msg("on %s", seen[i].key);
	shfree(seen);
}

static void arm_formulas_are_raw_events_of_known_presets(void **state)
{
	(void)state;
	AUTO(catalog_deinit) struct catalog_entry *catalog = NULL;
	list_presets(&catalog);
	for (size_t i = 0; i < preset_formula_count; i++) {
		const struct preset_formula *formula = &preset_formulas[i];
		if (!formula->pmus || !is_arm(formula->pmus))
			continue;
		int found = 0;
		array_each(entry, catalog)
			found += strcmp(entry->name + strlen("PAPI_"), formula->preset) == 0;
		assert_int_equal(found, 1);
		AUTO_FREE char *words = xstrdup(formula->sum);
		for (char *rest = words; rest; strsep(&rest, " ")) {
			AUTO(definition_deinit) struct definition part = { 0 };
			define_perf_event(strsep(&rest, " "), &part);
			assert_int_equal(part.terms[0].event.attr.type, PERF_TYPE_RAW);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_x86_formula_encodes_on_each_of_its_pmus),
		cmocka_unit_test(arm_formulas_are_raw_events_of_known_presets),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
