// Sleeps once in each kind of C++ function. Only asleep() calls the C library.
#include <coroutine>
#include <string>
#include <unistd.h>
#include <utility>

#define APART __attribute__((noinline))
#define INLINED __attribute__((always_inline))
#define STAY() __asm__ volatile("# %0" : : "i"(__LINE__) : "memory")
#define SLEEP()                                                                                    \
	do {                                                                                       \
		asleep();                                                                          \
		STAY();                                                                            \
	} while (0)

APART void asleep()
{
	usleep(20000);
	STAY();
}

APART void parse(int)
{
	auto first = []() INLINED { SLEEP(); };
	auto second = []() INLINED { SLEEP(); };
	struct Local {
		INLINED void go() { SLEEP(); }
	};
	first();
	second();
	Local().go();
}

namespace
{
struct Reader {
	INLINED void run() { SLEEP(); }
	INLINED void operator<<(int) { SLEEP(); }
};
struct Writer {
	INLINED void run() { SLEEP(); }
};
template <class T> struct Box {
	static INLINED void put() { SLEEP(); }
};
} // namespace

namespace store
{
static inline INLINED void helper() { SLEEP(); }
extern "C" inline INLINED void plain() { SLEEP(); }
APART std::string tagged()
{
	SLEEP();
	return "";
}
} // namespace store

struct Left {
	virtual void unused() {}
};
struct Right {
	virtual void serve() = 0;
};
struct Both : Left, Right {
	void serve() override { SLEEP(); }
};

std::coroutine_handle<> suspended;
struct Task {
	struct promise_type {
		Task get_return_object() { return {}; }
		std::suspend_never initial_suspend() { return {}; }
		std::suspend_never final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() {}
	};
	bool await_ready() { return false; }
	void await_suspend(std::coroutine_handle<> handle) { suspended = handle; }
	void await_resume() {}
};

APART Task fetch()
{
	co_await Task();
	SLEEP();
}

template <class T> struct Wide {
	static APART void last() { SLEEP(); }
};

int main(int count, char **)
{
	parse(count);
	Reader().run();
	Reader() << 1;
	Writer().run();
	Box<long>::put();
	void (*volatile apart)() = Box<long>::put;
	apart();
	store::helper();
	store::plain();
	store::tagged();
	Both both;
	Right *volatile right = &both;
	right->serve();
	fetch();
	suspended.resume();
	Wide<std::make_index_sequence<2000>>::last();
	return 0;
}
