#include "cli/counter_options.h"

const struct argp counter_argp = { 0 };
