/* How HotSpot's frames lie on the stack of an x86-64. A caller counts only once it is checked. */
#pragma once
#include "runtimes/jvm/code.h"
#include "runtimes/jvm/methods.h"

struct java_frame {
	struct blob blob;
	uint64_t pc; /* before any deoptimization */
	/* In the interpreter, unless the frame is half built or half gone. */
	uint64_t method, bytecode;
	uint64_t thread; /* the JavaThread, in the frame through which C++ called Java */

	enum runtime_step step;
	struct caller {
		uint64_t pc, sp, fp;
		bool has_fp;
	} caller;
};

/* It leaves the registers as they are. With STEP_FAILED, it sets the state's failure. */
struct java_frame read_java_frame(const struct vm *vm, struct java_methods *methods,
				  const struct reached_frame *reached);
