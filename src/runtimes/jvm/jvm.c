#include "runtimes/jvm/jvm.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/containers.h"
#include "runtimes/jvm/frames.h"
#include "runtimes/jvm/objects.h"

#define RENAMING_INTERVAL_NS NS_PER_S

enum {
	MAX_REMEMBERED = 16384,
	MAX_REGISTER_VALUES = 64,
	MONITORENTER = 0xc2,
};

struct jvm {
	struct vm vm;
	enum vm_readiness readiness;
	struct java_methods methods;
	struct java_frame frame; /* the last that was expanded */
	struct {
		uint32_t key; /* a thread's id */
		uint64_t value;
	} * named_ns;
	struct known_monitor {
		uint64_t key;
		char class_name[MAX_SESSION_TEXT_BYTES / 2];
	} * monitors;

	/* Of the present stack. */
	bool has_java_frame;
	uint64_t *register_values; /* an array: what the VM's innermost functions had in hand */
	const char *awaited_lock;  /* until the user's method that takes it */
};

static bool detect(const struct exports *exports, struct runtime_image *image)
{
	image->plan.roots[JVM_FIELD_TABLE] = exports_find(exports, "gHotSpotVMStructs");
	if (!image->plan.roots[JVM_FIELD_TABLE])
		return false;
	image->plan.roots[JVM_TYPE_TABLE] = exports_find(exports, "gHotSpotVMTypes");
	image->code_address = exports_find(exports, "JNI_CreateJavaVM");
	if (!READS_RUNTIMES)
		snprintf(image->refusal, sizeof image->refusal, "This JVM " JVM_REFUSAL);
	else
		image->plan.kind = RUNTIME_JVM;
	return true;
}

/* What lies between the start of a thread, or a call from C, and the first Java method. */
static bool is_machinery(const char *binary_path, const char *function)
{
	(void)binary_path;
	return fits_pattern("@(JavaCalls::*|jni_invoke_*|thread_entry|thread_native_entry|"
			    "Thread::call_run|JavaThread::@(run|thread_main_inner))",
			    function);
}

static void end_session(struct runtime_session *session)
{
	AUTO_FREE struct jvm *jvm = session->state;
	java_methods_deinit(&jvm->methods);
	hmfree(jvm->named_ns);
	hmfree(jvm->monitors);
	arrfree(jvm->register_values);
}

static void note_registers(struct jvm *jvm, struct frame_state *state)
{
	static const int saved_by_callees[] = { 3, 12, 13, 14, 15 };
	uint64_t value;
	for (size_t i = 0; i < COUNT_OF(saved_by_callees); i++)
		if (arrlen(jvm->register_values) < MAX_REGISTER_VALUES &&
		    read_register(state, saved_by_callees[i], &value))
			arrput(jvm->register_values, value);
}

/* While the collector moves an object, or once the process has ended, the last answer stands. */
static const struct known_monitor *monitor_at(struct jvm *jvm, uint64_t address)
{
	char class_name[MAX_JAVA_NAME_BYTES];
	if (find_monitor(&jvm->vm, address, class_name)) {
		struct known_monitor monitor = { .key = address };
		const char *dot = strrchr(class_name, '.');
		snprintf(monitor.class_name, sizeof monitor.class_name, "%.100s",
			 dot ? dot + 1 : class_name);
		if (hmlen(jvm->monitors) > MAX_REMEMBERED)
			hmfree(jvm->monitors);
		hmputs(jvm->monitors, monitor);
	}
	return hmgetp_null(jvm->monitors, address);
}

/* Each waiter sleeps on a futex of its own, but the VM's functions have the monitor in hand. */
static void name_monitor(struct jvm *jvm)
{
	uint64_t address = 0;
	array_each(value, jvm->register_values) {
		if (*value == address || !monitor_at(jvm, *value))
			continue;
		if (address)
			return;
		address = *value;
	}
	const struct known_monitor *monitor = hmgetp_null(jvm->monitors, address);
	struct runtime_session *session = jvm->vm.session;
	if (address && monitor)
		snprintf(session->object, sizeof session->object, "%s monitor 0x%" PRIx64,
			 monitor->class_name, address);
}

/* Of the innermost frame of Java's, once it has its calls. */
static bool awaits_monitor(struct jvm *jvm)
{
	const struct java_frame *frame = &jvm->frame;
	const struct runtime_call *calls = jvm->vm.session->calls;
	if (frame->blob.kind == BLOB_STUB)
		return strstr(frame->blob.name, "monitor");
	if (arrlen(calls) && fits_pattern("java.lang.Object.wait?(0)", calls[0].function))
		return true;
	const struct java_method *method = java_method_at(&jvm->methods, &jvm->vm, frame->method);
	/* The interpreter has already moved past the instruction. */
	return method && (frame->bytecode == method->code ||
			  vm_number(&jvm->vm, frame->bytecode - 1, 1) == MONITORENTER);
}

/* The object of such a lock moves, and its waiters share no address: it goes by who takes it. */
static void name_lock(struct jvm *jvm, const struct runtime_call *call)
{
	static const char *const locks[] = { "ReentrantLock", "ReentrantReadWriteLock",
					     "StampedLock" };
	static const char package[] = "java.util.concurrent.locks.";
	struct runtime_session *session = jvm->vm.session;
	if (strncmp(call->function, package, strlen(package)) == 0) {
		for (size_t i = 0; i < COUNT_OF(locks); i++)
			if (strncmp(call->function + strlen(package), locks[i], strlen(locks[i])) ==
			    0)
				jvm->awaited_lock = locks[i];
	} else if (jvm->awaited_lock && !*session->object) {
		snprintf(session->object, sizeof session->object, "%s in %.200s", jvm->awaited_lock,
			 call->function);
	}
}

static void add_call(struct jvm *jvm, struct runtime_call call, bool is_inlined)
{
	call.is_inlined = is_inlined;
	arrput(jvm->vm.session->calls, call);
}

static void add_compiled_calls(struct jvm *jvm, bool is_caller)
{
	struct scope scopes[MAX_SCOPES];
	size_t count = find_scopes(&jvm->vm, &jvm->frame.blob, jvm->frame.pc, is_caller, scopes);
	while (count--) {
		const struct java_method *method =
			java_method_at(&jvm->methods, &jvm->vm, scopes[count].method);
		struct runtime_call unknown = { .function = UNKNOWN_FUNCTION, .file = "" };
		add_call(jvm, method ? java_call_of(method, scopes[count].index) : unknown, count);
	}
}

static void add_calls(struct jvm *jvm, bool is_caller)
{
	const struct java_frame *frame = &jvm->frame;
	const struct vm *vm = &jvm->vm;
	const struct blob *blob = &frame->blob;
	uint64_t address = blob->kind == BLOB_NATIVE_WRAPPER
				   ? vm_word(vm, blob->address + vm->at.code_method)
				   : frame->method;
	const struct java_method *method =
		address ? java_method_at(&jvm->methods, vm, address) : NULL;
	if (method) {
		uint64_t index = frame->bytecode - method->code;
		add_call(jvm, java_call_of(method, index < method->code_size ? (int64_t)index : -1),
			 false);
	} else if (blob->kind == BLOB_COMPILED) {
		add_compiled_calls(jvm, is_caller);
	} else if (blob->kind == BLOB_STUB || (blob->kind == BLOB_INTERPRETER && !is_caller)) {
		/* A stub that calls only passes the call on. */
		const char *name = frame->thread	     ? "call stub"
				   : blob->kind == BLOB_STUB ? blob->name
							     : "interpreter";
		add_call(jvm,
			 java_stub_call(&jvm->methods, name,
					ROLE_LIBRARY | (is_caller ? ROLE_MACHINERY : 0)),
			 false);
	}
}

static void name_thread(struct jvm *jvm)
{
	const struct vm *vm = &jvm->vm;
	struct runtime_session *session = vm->session;
	uint64_t thread = jvm->frame.thread;
	uint32_t id = vm_int(vm, vm_word(vm, thread + vm->at.thread_os) + vm->at.os_thread_id);
	uint64_t named_ns = hmget(jvm->named_ns, id);
	if (!id || (named_ns && session->stack_ns < named_ns + RENAMING_INTERVAL_NS))
		return;
	if (hmlen(jvm->named_ns) > MAX_REMEMBERED)
		hmfree(jvm->named_ns);
	hmput(jvm->named_ns, id, session->stack_ns);
	if (read_thread_name(vm, thread, session->thread_name))
		session->thread_id = id;
}

static struct jvm *jvm_of(struct runtime_session *session)
{
	struct jvm *jvm = session->state;
	if (!jvm) {
		jvm = session->state = xcalloc(1, sizeof *jvm);
		jvm->vm.session = session;
	}
	if (!session->frame_count++) {
		java_methods_trim(&jvm->methods);
		array_clear(jvm->register_values);
		jvm->has_java_frame = false;
		jvm->awaited_lock = NULL;
	}
	return jvm;
}

static void expand(struct runtime_session *session, const struct reached_frame *reached)
{
	struct jvm *jvm = jvm_of(session);
	bool is_waiting = reached->state->stack->data_address;
	jvm->frame.step = STEP_DECLINED;
	if (!reached->is_generated) {
		if (is_waiting && !jvm->has_java_frame)
			note_registers(jvm, reached->state);
		return;
	}
	if (jvm->readiness == VM_STARTING)
		jvm->readiness = vm_load(&jvm->vm);
	if (jvm->readiness != VM_READY)
		return;
	if (!jvm->has_java_frame)
		vm_find_interpreter(&jvm->vm);
	jvm->frame = read_java_frame(&jvm->vm, &jvm->methods, reached);
	size_t first = arrlenu(session->calls);
	add_calls(jvm, reached->is_caller);
	if (is_waiting && !jvm->has_java_frame && awaits_monitor(jvm))
		name_monitor(jvm);
	/* A thread that parks further in, as in a callback, does not wait for a lock further out.
	 */
	for (size_t i = first; is_waiting && i < MIN(arrlenu(session->calls), (size_t)12); i++)
		if (strcmp(session->calls[0].function, "jdk.internal.misc.Unsafe.park") == 0)
			name_lock(jvm, &session->calls[i]);
	jvm->has_java_frame = true;
	if (jvm->frame.thread)
		name_thread(jvm);
}

static enum runtime_step step(struct runtime_session *session, const struct reached_frame *reached)
{
	const struct java_frame *frame = &((struct jvm *)session->state)->frame;
	struct frame_state *state = reached->state;
	if (frame->step != STEP_TAKEN)
		return frame->step;
	state->registers[REGISTER_PC] = frame->caller.pc;
	state->registers[REGISTER_SP] = frame->caller.sp;
	state->registers[REGISTER_FP] = frame->caller.fp;
	state->known_registers = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) |
				 (frame->caller.has_fp ? REGISTER_BIT(REGISTER_FP) : 0);
	return STEP_TAKEN;
}

const struct runtime_type jvm_runtime = {
	.detect = detect,
	.is_machinery = is_machinery,
	.expand = expand,
	.step = step,
	.end_session = end_session,
};
