/* PAPI's standard presets. */
#include <string.h>

#include "capture/counters/catalog.h"
#include "capture/counters/native.h"
#include "capture/counters/preset_formulas.h"
#include "capture/counters/refusal.h"

#define PREFIX "PAPI_"

/* clang-format off */
#define CACHE_USES(name, what) \
	{ name "A", what " accesses" }, { name "R", what " reads" }, { name "W", what " writes" }, \
	{ name "H", what " hits" }, { name "M", what " misses" }
#define CACHE(level) \
	CACHE_USES(level "_DC", level " data"), CACHE_USES(level "_IC", level " instruction"), \
	CACHE_USES(level "_TC", level " data and instruction"), \
	{ level "_LDM", level " misses by loads" }, { level "_STM", level " misses by stores" }
/* clang-format on */

static const struct {
	const char *name, *description;
} presets[] = {
	{ "TOT_CYC", "Core cycles" },
	{ "REF_CYC", "Cycles at a fixed reference frequency" },
	{ "TOT_INS", "Instructions retired" },
	{ "TOT_IIS", "Instructions issued" },
	{ "INT_INS", "Integer instructions" },
	{ "LD_INS", "Loads" },
	{ "SR_INS", "Stores" },
	{ "LST_INS", "Loads and stores" },
	{ "SYC_INS", "Synchronizing instructions" },
	{ "VEC_INS", "Vector instructions" },
	{ "VEC_SP", "Vector instructions, single precision" },
	{ "VEC_DP", "Vector instructions, double precision" },
	{ "BR_INS", "Branches" },
	{ "BR_UCN", "Unconditional branches" },
	{ "BR_CN", "Conditional branches" },
	{ "BR_TKN", "Conditional branches that were taken" },
	{ "BR_NTK", "Conditional branches that fell through" },
	{ "BR_MSP", "Conditional branches predicted wrongly" },
	{ "BR_PRC", "Conditional branches predicted rightly" },
	{ "BTAC_M", "Misses in the cache of branch targets" },
	CACHE("L1"),
	CACHE("L2"),
	CACHE("L3"),
	{ "FP_OPS", "Floating-point operations" },
	{ "SP_OPS", "Floating-point operations, single precision" },
	{ "DP_OPS", "Floating-point operations, double precision" },
	{ "FP_INS", "Floating-point instructions" },
	{ "FAD_INS", "Floating-point additions" },
	{ "FML_INS", "Floating-point multiplications" },
	{ "FMA_INS", "Fused multiply-adds" },
	{ "FDV_INS", "Floating-point divisions" },
	{ "FSQ_INS", "Floating-point square roots" },
	{ "FNV_INS", "Floating-point reciprocals" },
	{ "TLB_DM", "Data TLB misses" },
	{ "TLB_IM", "Instruction TLB misses" },
	{ "TLB_TL", "TLB misses of both kinds" },
	{ "TLB_SD", "TLB shootdowns" },
	{ "PRF_DM", "Data prefetches that missed" },
	{ "CA_SNP", "Snoop requests" },
	{ "CA_SHR", "Requests for a shared cache line" },
	{ "CA_CLN", "Requests for a clean cache line" },
	{ "CA_INV", "Requests to invalidate a cache line" },
	{ "CA_ITV", "Requests to intervene on a cache line" },
	{ "CSR_TOT", "Conditional stores" },
	{ "CSR_SUC", "Conditional stores that succeeded" },
	{ "CSR_FAL", "Conditional stores that failed" },
	{ "RES_STL", "Cycles stalled on any resource" },
	{ "MEM_SCY", "Cycles stalled on memory" },
	{ "MEM_RCY", "Cycles stalled on reading memory" },
	{ "MEM_WCY", "Cycles stalled on writing memory" },
	{ "FP_STAL", "Cycles with a floating-point unit stalled" },
	{ "STL_ICY", "Cycles that issued nothing" },
	{ "FUL_ICY", "Cycles that issued at full width" },
	{ "STL_CCY", "Cycles that retired nothing" },
	{ "FUL_CCY", "Cycles that retired at full width" },
	{ "BRU_IDL", "Idle cycles of the branch units" },
	{ "FXU_IDL", "Idle cycles of the integer units" },
	{ "FPU_IDL", "Idle cycles of the floating-point units" },
	{ "LSU_IDL", "Idle cycles of the load and store units" },
	{ "HW_INT", "Hardware interrupts" },
};

static bool fits_cpu(const struct preset_formula *formula)
{
	if (!formula->pmus)
		return true;
	AUTO_FREE char *pmus = xstrdup(formula->pmus);
	for (char *rest = pmus; rest;)
		if (cpu_is(strsep(&rest, " ")))
			return true;
	return false;
}

static bool add_term(const char *name, int32_t factor, struct definition *preset)
{
	AUTO(definition_deinit) struct definition part = { 0 };
	define_perf_event(name, &part);
	if (!part.name)
		error_destroy(define_native_event(name, &part));
	if (!part.term_count || preset->term_count == MAX_TERMS)
		return false;
	preset->terms[preset->term_count++] =
		(struct defined_term){ part.terms[--part.term_count].event, factor };
	return true;
}

static void add_terms(const char *sum, struct definition *preset)
{
	AUTO_FREE char *words = xstrdup(sum);
	int32_t factor = 1;
	for (char *rest = words; rest;) {
		char *word = strsep(&rest, " "), *end;
		long number = strtol(word, &end, 10);
		if (*word == '+' || *word == '-') {
			factor = *word == '+' ? 1 : -1;
		} else if (!*end) {
			factor *= number;
		} else if (!add_term(word, factor, preset)) {
			definition_set_absent(preset, xasprintf("libpfm4 cannot encode %s", word));
			return;
		}
	}
}

void define_preset(const char *name, struct definition *definition)
{
	if (strncasecmp(name, PREFIX, strlen(PREFIX)) != 0)
		return;
	name += strlen(PREFIX);
	for (size_t i = 0; i < COUNT_OF(presets); i++)
		if (strcasecmp(name, presets[i].name) == 0)
			definition->name = xasprintf(PREFIX "%s", presets[i].name);
	if (!definition->name)
		return;
	definition->is_preset = true;
	for (size_t i = 0; i < preset_formula_count; i++) {
		const struct preset_formula *formula = &preset_formulas[i];
		if (strcasecmp(name, formula->preset) == 0 && fits_cpu(formula)) {
			add_terms(formula->sum, definition);
			return;
		}
	}
	definition->absence = xstrdup(
		machine_has_pmu() ? "dwell has no definition of it for this CPU" : NO_PMU_REASON);
}

void list_presets(struct catalog_entry **catalog)
{
	for (size_t i = 0; i < COUNT_OF(presets); i++) {
		struct catalog_entry entry = { FAMILY_PRESET,
					       xasprintf(PREFIX "%s", presets[i].name), NULL,
					       xstrdup(presets[i].description) };
		arrput(*catalog, entry);
	}
}
