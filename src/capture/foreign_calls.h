/* The system calls of 32-bit programs, which have numbers of their own. */
#pragma once
#include "base/system_calls.h"
#include "capture/observations.h"

#if defined(__x86_64__)
#define I386_SOCKETCALL 102
#define FIRST_COMMON_CALL 424

/* clang-format off */
#define AS(i386, native) [i386] = (__NR_##native + 1)

/* Those that wait, each as the 64-bit call that does the same. */
static const uint16_t i386_calls[FIRST_COMMON_CALL] = {
	AS(0, restart_syscall), AS(3, read), AS(4, write), AS(5, open), AS(7, wait4),
	AS(8, creat), AS(9, link), AS(10, unlink), AS(11, execve), AS(12, chdir), AS(14, mknod),
	AS(15, chmod), AS(29, pause), AS(33, access), AS(36, sync), AS(38, rename), AS(39, mkdir),
	AS(40, rmdir), AS(54, ioctl), AS(55, fcntl), AS(83, symlink), AS(85, readlink),
	AS(92, truncate), AS(93, ftruncate), AS(99, statfs), AS(102, recvfrom), AS(106, stat),
	AS(107, lstat), AS(114, wait4), AS(118, fsync), AS(120, clone), AS(141, getdents64),
	AS(142, select), AS(143, flock), AS(144, msync), AS(145, readv), AS(146, writev),
	AS(148, fdatasync), AS(162, nanosleep), AS(168, poll), AS(180, pread64),
	AS(181, pwrite64), AS(187, sendfile), AS(190, vfork), AS(193, truncate),
	AS(194, ftruncate), AS(195, stat), AS(196, lstat), AS(220, getdents64), AS(221, fcntl),
	AS(239, sendfile), AS(240, futex), AS(247, io_getevents), AS(256, epoll_wait),
	AS(267, clock_nanosleep), AS(268, statfs), AS(279, mq_timedsend),
	AS(280, mq_timedreceive), AS(284, waitid), AS(295, openat), AS(296, mkdirat),
	AS(300, newfstatat), AS(301, unlinkat), AS(302, renameat), AS(303, linkat),
	AS(305, readlinkat), AS(307, faccessat), AS(308, pselect6), AS(309, ppoll),
	AS(314, sync_file_range), AS(315, tee), AS(316, vmsplice), AS(319, epoll_pwait),
	AS(324, fallocate), AS(333, preadv), AS(334, pwritev), AS(337, recvmmsg), AS(344, syncfs),
	AS(345, sendmmsg), AS(353, renameat2), AS(358, execveat), AS(362, connect),
	AS(364, accept4), AS(369, sendto), AS(370, sendmsg), AS(371, recvfrom), AS(372, recvmsg),
	AS(377, copy_file_range), AS(378, preadv2), AS(379, pwritev2), AS(383, statx),
	AS(385, io_pgetevents), AS(400, msgsnd), AS(401, msgrcv), AS(407, clock_nanosleep),
	AS(413, pselect6), AS(414, ppoll), AS(416, io_pgetevents), AS(417, recvmmsg),
	AS(418, mq_timedsend), AS(419, mq_timedreceive), AS(420, semtimedop), AS(422, futex),
};

#undef AS
/* clang-format on */
#endif

/* Puts the call of a 32-bit thread into native terms. */
static inline __attribute__((always_inline)) void translate_foreign_call(struct wait_facts *facts)
{
	if (facts->system_call < 0)
		return;
#if defined(__x86_64__)
	uint64_t call = facts->system_call;
	if (call == I386_SOCKETCALL)
		facts->arguments[0] = UINT32_MAX; /* its descriptor is in memory */
	if (call < FIRST_COMMON_CALL)
		facts->system_call = i386_calls[call] ? i386_calls[call] - 1 : UNKNOWN_SYSTEM_CALL;
#else
	facts->system_call = UNKNOWN_SYSTEM_CALL;
#endif
}
