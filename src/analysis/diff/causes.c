#include "analysis/diff/comparison.h"

void list_causes(struct comparison *comparison)
{
	(void)comparison;
}
