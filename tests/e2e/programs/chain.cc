// chain ROUNDS: two threads work under known callers, from within an exception handler.
#include <thread>

#include "rounds.h"

namespace shop {
struct till {
	FRAME void inner(int rounds)
	{
		try {
			throw rounds;
		} catch (int caught) {
			work(caught);
		}
		STAY();
	}
};
}

static FRAME void outer(int rounds)
{
	shop::till().inner(rounds);
	STAY();
}

static FRAME void second(int rounds)
{
	outer(rounds);
	STAY();
}

int main(int argc, char **argv)
{
	std::thread thread(second, atoi(argv[argc - 1]));
	outer(atoi(argv[argc - 1]));
	thread.join();
}
