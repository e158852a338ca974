/* arm64 lacks the older system calls. There they get unassigned numbers, which match no wait. */
#pragma once
#if defined(__x86_64__)
#include <asm/unistd_64.h>
#else
#include <asm/unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __NR_poll 300
#define __NR_select 301
#define __NR_epoll_wait 302
/* NOLINTEND(bugprone-reserved-identifier) */
#define SYS_poll __NR_poll
#define SYS_select __NR_select
#define SYS_epoll_wait __NR_epoll_wait
#define SYS_pause 303
#define SYS_vfork 304
#endif
