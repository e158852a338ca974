pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.0)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
find_library(LIBPFM pfm REQUIRED)
find_program(BPF_CLANG clang REQUIRED)

# The kernel's side is one object, which bpf/programs.c embeds.
set(object ${CMAKE_CURRENT_BINARY_DIR}/dwell.bpf.o)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/bpf/kernel/hooks.bpf.c)
add_custom_command(
  OUTPUT ${object}
  COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -std=gnu11 -ffreestanding
          -D__${CMAKE_SYSTEM_PROCESSOR}__
          -Wall -Wextra -Wno-unused-parameter $<$<BOOL:${DWELL_WERROR}>:-Werror>
          -I${PROJECT_SOURCE_DIR}/src ${LIBBPF_CFLAGS}
          -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -MD -MF ${object}.d -c ${source} -o ${object}
  DEPENDS ${source}
  DEPFILE ${object}.d
  COMMAND_EXPAND_LISTS)

dwell_layer(capture dwell_base dwell_target PkgConfig::LIBBPF PkgConfig::EXPAT ${LIBPFM})
target_sources(dwell_capture PRIVATE ${object}.stamp)
add_custom_command(OUTPUT ${object}.stamp COMMAND ${CMAKE_COMMAND} -E touch ${object}.stamp
                   DEPENDS ${object})
set_source_files_properties(bpf/programs.c PROPERTIES OBJECT_DEPENDS ${object}.stamp
                            COMPILE_DEFINITIONS BPF_OBJECT_PATH="${object}")
