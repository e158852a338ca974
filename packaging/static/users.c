/*
 * For any source of users but files, glibc loads a plug-in, and with it the machine's own C
 * library. In a static program that crashes, unless the two are of one version.
 */
#include <nss.h>

__attribute__((constructor)) static void look_up_users_in_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
