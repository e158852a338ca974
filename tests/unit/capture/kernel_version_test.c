#include "capture/bpf/kernel_version.h"

#include "base/containers.h"
#include "unit.h"

#define DEBIAN(version) "#1 SMP PREEMPT_DYNAMIC Debian " version " (2023-05-08)"
#define UBUNTU "#26~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC Thu Jul 13 16:27:29 UTC 2"

TEST(kernels_with_the_deadlock_are_known)
{
	static const struct kernel_names kernels[] = {
		{ "5.19.0", "#1 SMP", "" },
		{ "6.0.18-300.fc37.x86_64", "#1 SMP", "" },
		{ "6.1.35", "#1 SMP", "" },
		{ "6.1.25-37.47.amzn2023.x86_64", "#1 SMP", "" },
		{ "6.2.16-3-pve", "#1 SMP PVE 6.2.16-3", "" },
		{ "6.3.9-arch1-1", "#1 SMP", "" },
		{ "6.1.0-9-amd64", DEBIAN("6.1.27-1"), "" },
		{ "6.1.0-9-amd64", "#1 SMP", "" },
		{ "6.2.0-26-generic", UBUNTU, "Ubuntu 6.2.0-26.26~22.04.1-generic 6.2.13" },
		{ "6.1.0-1014-oem", UBUNTU, "Ubuntu 6.1.0-1014.14-oem 6.1.29" },
		{ "5.14.0-362.8.1.el9_3.x86_64", "#1 SMP", "" },
	};
	for (size_t i = 0; i < COUNT_OF(kernels); i++)
		if (!may_deadlock_on_user_reads(&kernels[i]))
			fail_msg("%s passes for safe", kernels[i].release);
}

TEST(others_are_let_through)
{
	static const struct kernel_names kernels[] = {
		{ "5.18.19", "#1 SMP", "" },
		{ "6.1.36", "#1 SMP", "" },
		{ "6.3.10", "#1 SMP", "" },
		{ "6.4.0-150600.21-default", "#1 SMP", "" },
		{ "6.10-rc1", "#1 SMP", "" },
		{ "7.0.0", "#1 SMP", "" },
		{ "6.1.0-10-amd64", DEBIAN("6.1.37-1"), "" },
		{ "6.1.0-rpi7-rpi-v8", DEBIAN("1:6.1.63-1+rpt1"), "" },
		{ "6.6.1", DEBIAN("6.1.27-1"), "" },
		{ "6.1.0-1036-oem", UBUNTU, "Ubuntu 6.1.0-1036.36-oem 6.1.76" },
		{ "6.8.0-31-generic", UBUNTU, "Ubuntu 6.8.0-31.31-generic 6.8.1" },
		{ "5.14.0-427.13.1.el9_4.x86_64", "#1 SMP", "" },
		{ "6.12.0-55.9.1.el10_0.x86_64", "#1 SMP", "" },
	};
	for (size_t i = 0; i < COUNT_OF(kernels); i++)
		if (may_deadlock_on_user_reads(&kernels[i]))
			fail_msg("%s is refused", kernels[i].release);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernels_with_the_deadlock_are_known),
		cmocka_unit_test(others_are_let_through),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
