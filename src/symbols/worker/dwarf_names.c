#include "symbols/worker/dwarf_names.h"

#include <dwarf.h>
#include <string.h>

#include "base/containers.h"
#include "symbols/worker/demangle.h"

enum {
	MAX_REFERENCES = 8,
	MAX_SCOPES = 64,
};

const char *die_text(Dwarf_Die *die, int attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

Dwarf_Die die_declaration(Dwarf_Die *function)
{
	Dwarf_Die die = *function, earlier;
	Dwarf_Attribute link;
	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link)
					       ?: dwarf_attr(&die, DW_AT_specification, &link),
				       &earlier))
			break;
		die = earlier;
	}
	return die;
}

const char *die_mangled_name(Dwarf_Die *function)
{
	const char *name = die_text(function, DW_AT_linkage_name)
				   ?: die_text(function, DW_AT_MIPS_linkage_name);
	return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ? name : NULL;
}

/* An array of the entries around this one, from its unit inwards. An entry follows its parent. */
static Dwarf_Die *scopes_around(Dwarf_Die *die)
{
	Dwarf_Die *scopes = NULL, scope, child;
	bool goes_on = dwarf_diecu(die, &scope, NULL, NULL);
	while (goes_on && scope.addr != die->addr && arrlen(scopes) < MAX_DIE_DEPTH) {
		arrput(scopes, scope);
		goes_on = false;
		each_child(&child, &arrlast(scopes))
		{
			if (child.addr > die->addr)
				break;
			scope = child;
			goes_on = true;
		}
	}
	return scopes;
}

static bool is_class(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* A lambda's class has no name, and an operator() that nobody wrote out. */
static bool is_lambda(Dwarf_Die *die)
{
	if (!is_class(die) || dwarf_hasattr(die, DW_AT_name))
		return false;
	Dwarf_Die member;
	each_child(&member, die)
	{
		const char *name = dwarf_diename(&member) ?: "";
		if (dwarf_hasattr(&member, DW_AT_artificial) &&
		    (strstr(name, "<lambda>") ||
		     !strncmp(name, "operator()", strlen("operator()"))))
			return true;
	}
	return false;
}

static int compare_places(Dwarf_Die *a, Dwarf_Die *b)
{
	int lines[2] = { 0 }, columns[2] = { 0 };
	dwarf_decl_line(a, &lines[0]);
	dwarf_decl_line(b, &lines[1]);
	dwarf_decl_column(a, &columns[0]);
	dwarf_decl_column(b, &columns[1]);
	return COMPARE(lines[0], lines[1]) ?: COMPARE(columns[0], columns[1])
					   ?: COMPARE(a->addr, b->addr);
}

static int count_lambdas_before(Dwarf_Die *lambda, Dwarf_Die *scope, int depth)
{
	int count = 0;
	Dwarf_Die die;
	each_child(&die, scope)
	{
		if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH)
			count += count_lambdas_before(lambda, &die, depth + 1);
		else
			count += is_lambda(&die) && compare_places(&die, lambda) < 0;
	}
	return count;
}

/* The namespace, class or function that holds the entry, or else its unit. */
static bool find_parent(Dwarf_Die *die, Dwarf_Die *parent)
{
	AUTO_ARRAY Dwarf_Die *scopes = scopes_around(die);
	while (arrlen(scopes)) {
		*parent = arrpop(scopes);
		if (dwarf_tag(parent) != DW_TAG_lexical_block)
			return true;
	}
	return false;
}

static bool has_parameters(Dwarf_Die *function)
{
	Dwarf_Die die;
	each_child(&die, function)
	{
		if (dwarf_tag(&die) == DW_TAG_formal_parameter &&
		    !dwarf_hasattr_integrate(&die, DW_AT_artificial))
			return true;
	}
	return false;
}

/* As the demangler spells it, as far as that needs no types. */
static char *own_name(Dwarf_Die *die, Dwarf_Die *parent, bool is_scope)
{
	const char *name = dwarf_diename(die);
	if (dwarf_tag(die) == DW_TAG_namespace)
		return xstrdup(name ?: "(anonymous namespace)");
	if (is_lambda(die))
		return xasprintf("{lambda#%d}", 1 + count_lambdas_before(die, parent, 0));
	if (is_scope && name && dwarf_tag(die) == DW_TAG_subprogram &&
	    !dwarf_hasattr(die, DW_AT_external))
		return xasprintf(has_parameters(die) ? "%s(...)" : "%s()", name);
	return xstrdup(name ?: "{unnamed type}");
}

static char *qualify(Dwarf_Die *entry, int depth)
{
	const char *symbol = dwarf_tag(entry) == DW_TAG_subprogram ? die_mangled_name(entry) : NULL;
	if (symbol)
		return enclosing_function_name(symbol);
	Dwarf_Die die = die_declaration(entry), parent;
	if (depth == MAX_SCOPES || !find_parent(&die, &parent))
		return NULL;
	AUTO_FREE char *name = own_name(&die, &parent, depth > 0);
	/* With no symbol, a function of a namespace that other files can see is extern "C". */
	bool is_qualified =
		is_class(&parent) || dwarf_tag(&parent) == DW_TAG_subprogram ||
		(dwarf_tag(&parent) == DW_TAG_namespace && !dwarf_hasattr(&die, DW_AT_external));
	AUTO_FREE char *outer = is_qualified ? qualify(&parent, depth + 1) : NULL;
	return outer ? xasprintf("%s::%s", outer, name) : TAKE(name);
}

char *die_qualified_name(Dwarf_Die *function)
{
	Dwarf_Die die = die_declaration(function), unit;
	if (!dwarf_diename(&die) || !dwarf_diecu(&die, &unit, NULL, NULL))
		return NULL;
	int language = dwarf_srclang(&unit); /* dwz's partial units have none */
	bool may_be_cplusplus = language < 0 || language == DW_LANG_C_plus_plus ||
				language == DW_LANG_C_plus_plus_03 ||
				language == DW_LANG_C_plus_plus_11 ||
				language == DW_LANG_C_plus_plus_14;
	return may_be_cplusplus ? qualify(&die, 0) : NULL;
}
