#include "experiment/parameters.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"

size_t parameter_name_length(const char *text)
{
	return strspn(text, LETTERS) ? strspn(text, LETTERS DIGITS "-") : 0;
}

ptrdiff_t parameters_find(const struct parameter *parameters, const char *name, size_t length)
{
	array_each(parameter, parameters)
		if (strlen(parameter->name) == length && memcmp(parameter->name, name, length) == 0)
			return parameter - parameters;
	return -1;
}

size_t parameters_count_cells(const struct parameter *parameters)
{
	size_t count = 1;
	array_each(parameter, parameters)
		count *= arrlenu(parameter->values);
	return count;
}

static struct error *add_parameter(struct parameter **parameters, const char *name, double values)
{
	if (!*name || name[parameter_name_length(name)])
		return error_new("'%s' cannot name a parameter\nUse letters, digits, _ and -, and "
				 "begin with a letter.",
				 name);
	if (parameters_find(*parameters, name, strlen(name)) >= 0)
		return error_new("the parameter %s is given twice", name);
	if (values * parameters_count_cells(*parameters) > MOST_CELLS)
		return error_new("with %s, the sweep has more than %d cells", name, MOST_CELLS);
	arrput(*parameters, (struct parameter){ .name = name });
	return NULL;
}

/* Cuts the list at its commas, in place. Returns an stb_ds array. */
static char **split_list(char *list)
{
	char **values = NULL, *out = list;
	arrput(values, list);
	for (const char *at = list; *at; at++) {
		bool is_escaped = *at == '\\' && (at[1] == ',' || at[1] == '\\');
		at += is_escaped;
		bool ends_value = *at == ',' && !is_escaped;
		*out++ = ends_value ? '\0' : *at;
		if (ends_value)
			arrput(values, out);
	}
	*out = '\0';
	return values;
}

struct error *parameters_add_list(struct parameter **parameters, const char *name, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);
	AUTO_ARRAY char **values = split_list(copy);
	array_each(value, values)
		for (char **earlier = values; earlier < value; earlier++)
			if (strcmp(*earlier, *value) == 0)
				return error_new("%s has the value '%s' twice", name, *value);
	TRY(add_parameter(parameters, name, arrlen(values)));
	array_each(value, values)
		arrput(arrlast(*parameters).values, xstrdup(*value));
	return NULL;
}

struct error *parameters_add_range(struct parameter **parameters, const char *name,
				   const char *least, const char *most, const char *step)
{
	enum {
		LEAST,
		MOST,
		STEP,
		COUNT
	};
	const char *texts[COUNT] = { least, most, step };
	int decimals[COUNT];
	for (int i = 0; i < COUNT; i++) {
		if (fnmatch("?(-)@(+([0-9])|*([0-9]).+([0-9]))", texts[i], FNM_EXTMATCH) != 0)
			return error_new(
				"the range of %s takes numbers such as 8 and 0.25, not '%s'", name,
				texts[i]);
		decimals[i] = strchr(texts[i], '.') ? strlen(strchr(texts[i], '.') + 1) : 0;
	}
	/* Counted in the last decimal place, the steps are exact. */
	int shown = MAX(decimals[LEAST], decimals[STEP]);
	double scale = pow(10, MAX(shown, decimals[MOST])), units[COUNT];
	for (int i = 0; i < COUNT; i++) {
		units[i] = round(strtod(texts[i], NULL) * scale);
		if (!(fabs(units[i]) < 1e15))
			return error_new("the range of %s needs more than 15 digits", name);
	}
	if (units[STEP] <= 0)
		return error_new("the step of %s must be above zero, not %s", name, step);
	if (units[LEAST] > units[MOST])
		return error_new("the range of %s is empty: %s is above %s", name, least, most);
	double count = floor((units[MOST] - units[LEAST]) / units[STEP]) + 1;
	TRY(add_parameter(parameters, name, count));
	for (int i = 0; i < count; i++)
		arrput(arrlast(*parameters).values,
		       xasprintf("%.*f", shown, (units[LEAST] + i * units[STEP]) / scale));
	return NULL;
}

void parameters_cleanup(struct parameter **parameters)
{
	array_each(parameter, *parameters) {
		array_each(value, parameter->values)
			free(*value);
		arrfree(parameter->values);
	}
	arrfree(*parameters);
}

const char *setting_value(struct setting setting, size_t parameter)
{
	size_t index = setting.cell;
	// NOLINTBEGIN(clang-analyzer-core.DivideZero): every parameter has a value
	for (size_t later = parameter + 1; later < arrlenu(setting.parameters); later++)
		index /= arrlenu(setting.parameters[later].values);
	char *const *values = setting.parameters[parameter].values;
	return values[index % arrlenu(values)];
	// NOLINTEND(clang-analyzer-core.DivideZero)
}

char *setting_name(struct setting setting)
{
	AUTO_ARRAY uint8_t *name = NULL;
	for (size_t i = 0; i < arrlenu(setting.parameters); i++) {
		AUTO_FREE char *key = xasprintf("%s%s=", i ? "," : "", setting.parameters[i].name);
		put_bytes(&name, key, strlen(key));
		for (const char *at = setting_value(setting, i); *at; at++) {
			char code[4];
			snprintf(code, sizeof code, "%%%02X", (unsigned char)*at);
			bool is_plain = strchr(LETTERS DIGITS "-.~", *at);
			put_bytes(&name, is_plain ? at : code, is_plain ? 1 : 3);
		}
	}
	arrput(name, '\0');
	return xstrdup((char *)name);
}
