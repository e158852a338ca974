#include <fcntl.h>

#include "base/containers.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/methods.h"
#include "unit.h"

static void test_the_main_class_tells_whose_code_it_is(void **state)
{
	(void)state;
	static const struct {
		const char *command, *class_name;
		bool is_users;
	} cases[] = {
		{ "com.shop.web.Main a/b.c", "com/shop/books/Ledger", true },
		{ "com.shop.web.Main", "com/shop/Main$$Lambda+0x1", false },
		{ "com.shop.web.Main", "com/shopping/Cart", false },
		{ "com.shop.web.Main", "net/unheard/Of", false },
		{ "shop.Main", "shop/Ledger", true },
		{ "Main", "Ledger", true },
		{ "Main", "java/util/HashMap", false },
		{ "/srv/shop.v2/shop.jar", "com/shop/Ledger", true },
		{ "/srv/shop.v2/shop.jar", "org/springframework/Bean", false },
		{ "org.apache.catalina.startup.Bootstrap start", "com/shop/Servlet", true },
		{ "org.apache.catalina.startup.Bootstrap start", "org/apache/coyote/Request",
		  false },
		{ "jdk.compiler/com.sun.tools.javac.Main", "com/sun/tools/javac/comp/Attr", true },
		{ "", "com/shop/Ledger", true },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *package = java_main_package(cases[i].command);
		assert_int_equal(is_users_class(cases[i].class_name, package), cases[i].is_users);
	}
}

static void test_an_unknown_version_is_refused(void **state)
{
	(void)state;
	static const int version = 11;
	const uintptr_t rows[12] = { (uintptr_t) "Abstract_VM_Version",
				     (uintptr_t) "_vm_major_version",
				     0,
				     1,
				     0,
				     (uintptr_t)&version };
	const uintptr_t *fields = rows, *types = rows + 6;
	struct runtime_session session = { .plan.roots = { (uintptr_t)&fields, (uintptr_t)&types },
					   .fd = open("/proc/self/mem", O_RDONLY) };
	struct stack_copy stack = { 0 };
	struct reached_frame frame = { &(struct frame_state){ .stack = &stack }, false, true };
	session_begin(&session, &stack);
	jvm_runtime.expand(&session, &frame);
	assert_string_equal(session.note, "HotSpot 11 " JVM_REFUSAL);
	assert_null(session.calls);
	assert_int_equal(jvm_runtime.step(&session, &frame), STEP_DECLINED);
	session_deinit(&session, &jvm_runtime);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_main_class_tells_whose_code_it_is),
		cmocka_unit_test(test_an_unknown_version_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
