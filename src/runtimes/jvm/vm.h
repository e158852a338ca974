/* What a HotSpot says of its own structures, in gHotSpotVMStructs, and how to read them. */
#pragma once
#include "runtimes/session.h"

/* runtime_plan.roots */
enum {
	JVM_FIELD_TABLE,
	JVM_TYPE_TABLE,
};

/*
 * Each is an offset, a static variable's address or, with no field, a type's size. Patterns are
 * those of fnmatch(). The last column has the versions that must have it, where not all do.
 */
#define JVM_FACTS(FACT)                                                                            \
	FACT(major_version, "Abstract_VM_Version", "_vm_major_version", 0, 99)                     \
	FACT(command, "Arguments", "_java_command", 0, 99)                                         \
	FACT(flags, "JVMFlag", "flags", 0, 99)                                                     \
	FACT(flag_count, "JVMFlag", "numFlags", 0, 99)                                             \
	FACT(flag_name, "JVMFlag", "_name", 0, 99)                                                 \
	FACT(flag_address, "JVMFlag", "_addr", 0, 99)                                              \
	FACT(flag_bytes, "JVMFlag", "", 0, 99)                                                     \
	FACT(heaps, "CodeCache", "_heaps", 0, 99)                                                  \
	FACT(array_length, "GrowableArrayBase", "_len", 0, 99)                                     \
	FACT(array_data, "GrowableArray<int>", "_data", 0, 99)                                     \
	FACT(heap_memory, "CodeHeap", "_memory", 0, 99)                                            \
	FACT(heap_map, "CodeHeap", "_segmap", 0, 99)                                               \
	FACT(heap_shift, "CodeHeap", "_log2_segment_size", 0, 99)                                  \
	FACT(space_start, "VirtualSpace", "_low_boundary", 0, 99)                                  \
	FACT(space_end, "VirtualSpace", "_high_boundary", 0, 99)                                   \
	FACT(block_used, "HeapBlock::Header", "_used", 0, 99)                                      \
	FACT(block_bytes, "HeapBlock", "", 0, 99)                                                  \
	FACT(interpreter, "AbstractInterpreter", "_code", 0, 99)                                   \
	FACT(queue_start, "StubQueue", "_stub_buffer", 0, 99)                                      \
	FACT(queue_size, "StubQueue", "_buffer_limit", 0, 99)                                      \
	FACT(call_stub_return, "StubRoutines", "_call_stub_return_address", 0, 99)                 \
	FACT(blob_name, "CodeBlob", "_name", 0, 99)                                                \
	FACT(blob_size, "CodeBlob", "_size", 0, 99)                                                \
	FACT(blob_code, "CodeBlob", "_code_@(begin|offset)", 0, 99)                                \
	FACT(blob_frame_words, "CodeBlob", "_frame_size", 0, 99)                                   \
	FACT(blob_frame_complete, "CodeBlob", "_frame_complete_offset", 0, 99)                     \
	FACT(blob_mutable_data, "CodeBlob", "_mutable_data", 25, 99)                               \
	FACT(blob_relocation_size, "CodeBlob", "_relocation_size", 25, 99)                         \
	FACT(code_method, "@(nmethod|CompiledMethod)", "_method", 0, 99)                           \
	FACT(code_stubs, "nmethod", "_stub_offset", 0, 99)                                         \
	FACT(code_original_pc, "nmethod", "_orig_pc_offset", 0, 99)                                \
	FACT(code_deopt, "@(nmethod|CompiledMethod)", "_deopt_handler_@(begin|offset)", 0, 99)     \
	FACT(code_handle_deopt, "@(nmethod|CompiledMethod)", "_deopt_mh_handler_@(begin|offset)",  \
	     0, 99)                                                                                \
	FACT(code_scopes, "@(nmethod|CompiledMethod)", "_scopes_data_@(begin|offset)", 0, 99)      \
	FACT(code_places, "nmethod", "_scopes_pcs_offset", 0, 99)                                  \
	FACT(code_dependencies, "nmethod", "_dependencies_offset", 0, 21)                          \
	FACT(code_metadata, "nmethod", "_metadata_offset", 0, 21)                                  \
	FACT(code_immutable_data, "nmethod", "_immutable_data", 25, 99)                            \
	FACT(place_pc, "PcDesc", "_pc_offset", 0, 99)                                              \
	FACT(place_scope, "PcDesc", "_scope_decode_offset", 0, 99)                                 \
	FACT(place_bytes, "PcDesc", "", 0, 99)                                                     \
	FACT(method_body, "Method", "_constMethod", 0, 99)                                         \
	FACT(body_pool, "ConstMethod", "_constants", 0, 99)                                        \
	FACT(body_words, "ConstMethod", "_constMethod_size", 0, 99)                                \
	FACT(body_flags, "ConstMethod", "_flags?(._flags)", 0, 99)                                 \
	FACT(body_code_size, "ConstMethod", "_code_size", 0, 99)                                   \
	FACT(body_name, "ConstMethod", "_name_index", 0, 99)                                       \
	FACT(body_bytes, "ConstMethod", "", 0, 99)                                                 \
	FACT(pool_class, "ConstantPool", "_pool_holder", 0, 99)                                    \
	FACT(pool_file, "ConstantPool", "_source_file_name_index", 0, 99)                          \
	FACT(pool_bytes, "ConstantPool", "", 0, 99)                                                \
	FACT(class_name, "Klass", "_name", 0, 99)                                                  \
	FACT(symbol_length, "Symbol", "_length", 0, 99)                                            \
	FACT(symbol_text, "Symbol", "_body", 0, 99)                                                \
	FACT(object_class, "oopDesc", "_metadata._compressed_klass", 0, 99)                        \
	FACT(reference_base, "CompressedOops", "?(_narrow_oop.)_base", 0, 99)                      \
	FACT(reference_shift, "CompressedOops", "?(_narrow_oop.)_shift", 0, 99)                    \
	FACT(class_base, "CompressedKlassPointers", "?(_narrow_klass.)_base", 0, 99)               \
	FACT(class_shift, "CompressedKlassPointers", "?(_narrow_klass.)_shift", 0, 99)             \
	FACT(monitor_object, "ObjectMonitor", "_object", 0, 99)                                    \
	FACT(thread_object, "JavaThread", "_threadObj", 0, 99)                                     \
	FACT(thread_os, "?(Java)Thread", "_osthread", 0, 99)                                       \
	FACT(os_thread_id, "OSThread", "_thread_id", 0, 99)

struct jvm_facts {
#define AS_MEMBER(name, ...) uint64_t name;
	JVM_FACTS(AS_MEMBER)
};

struct code_heap {
	uint64_t start, end, map;
	unsigned shift;
};

struct vm {
	struct runtime_session *session;
	struct jvm_facts at;
	unsigned version;
	bool has_dense_places; /* compiled code describes every instruction, not only safepoints */
	bool has_narrow_references;
	struct code_heap heaps[8];
	size_t heap_count;
	uint64_t interpreter_start, interpreter_size, call_stub_return;
};

enum vm_readiness {
	VM_STARTING,
	VM_READY,
	VM_REFUSED, /* the session's note says why */
};

#define JVM_REFUSAL "has no Java frames: dwell reads HotSpot 17, 21 and 25, on x86-64."

/* `vm` is zeroed, but for its session. It can be called again for as long as the VM is starting. */
enum vm_readiness vm_load(struct vm *vm);
/* The VM gives back the unused end of the interpreter's code while it starts. */
void vm_find_interpreter(struct vm *vm);

/* A little-endian number of that many bytes; 0 if it cannot be read. */
static inline uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size)
{
	uint64_t number = 0;
	return session_recall(vm->session, &number, size, address) ? number : 0;
}

static inline uint64_t vm_word(const struct vm *vm, uint64_t address)
{
	return vm_number(vm, address, sizeof(uint64_t));
}

static inline int32_t vm_int(const struct vm *vm, uint64_t address)
{
	return vm_number(vm, address, sizeof(int32_t));
}

static inline uint16_t vm_short(const struct vm *vm, uint64_t address)
{
	return vm_number(vm, address, sizeof(uint16_t));
}

/* Copies a C string, or as much of it as fits and can be read. Returns `to`. */
char *vm_text(const struct vm *vm, uint64_t address, char *to, size_t room);
/* Reads one of HotSpot's packed numbers, and moves `address` past it. */
uint32_t vm_packed(const struct vm *vm, uint64_t *address);
