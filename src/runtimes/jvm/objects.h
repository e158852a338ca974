/* The little that is read of Java's heap. Objects move, so each is checked by its class. */
#pragma once
#include "runtimes/jvm/methods.h"

/* Whether there is an ObjectMonitor at that address. If so, gives the class of what it locks. */
bool find_monitor(const struct vm *vm, uint64_t address, char class_name[MAX_JAVA_NAME_BYTES]);

/* Of a JavaThread. Returns false, and may still write, unless it has a name in Latin-1. */
bool read_thread_name(const struct vm *vm, uint64_t thread, char name[MAX_SESSION_TEXT_BYTES]);
