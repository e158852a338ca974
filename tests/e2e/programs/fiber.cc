// Sleeps on one of Boost's fibers.
#include <boost/context/detail/fcontext.hpp>
#include <stdlib.h>
#include <unistd.h>

using namespace boost::context::detail;

static void on_fiber(transfer_t from)
{
	usleep(20000);
	jump_fcontext(from.fctx, nullptr);
	abort();
}

int main()
{
	const size_t size = 64 << 10;
	jump_fcontext(make_fcontext((char *)malloc(size) + size, size, on_fiber), nullptr);
	return 0;
}
