# Cross-builds for arm64, against what `scripts/fetch-arm64 BUILD_FOLDER` unpacked.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)

set(DWELL_SYSROOT ${CMAKE_BINARY_DIR}/sysroot CACHE PATH "Debian's arm64 packages, unpacked")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DWELL_SYSROOT)
set(CMAKE_SYSROOT ${DWELL_SYSROOT})
# The compiler has glibc's headers too, perhaps of another revision. The two must not mix.
set(CMAKE_C_FLAGS_INIT
    "-isystem ${DWELL_SYSROOT}/usr/include/aarch64-linux-gnu -isystem ${DWELL_SYSROOT}/usr/include")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${DWELL_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR}
    ${DWELL_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${DWELL_SYSROOT}/usr/share/pkgconfig)
