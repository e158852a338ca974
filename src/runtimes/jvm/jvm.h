/* HotSpot. Its frames are on the native stack, so the worker reads them as it unwinds. */
#pragma once
#include "runtimes/runtime.h"

extern const struct runtime_type jvm_runtime;
