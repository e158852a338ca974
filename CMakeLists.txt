cmake_minimum_required(VERSION 3.21)
project(dwell VERSION 0.2.0 LANGUAGES C)

option(DWELL_TESTS "Build the tests, their workloads and the benchmarks" OFF)
option(DWELL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DWELL_FUZZ "Build the fuzzers, with clang" OFF)
option(DWELL_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(PkgConfig REQUIRED)

# What all of our own code is compiled with. The workloads are not: they stand for other programs.
# The scope guards read a pointer of any type as a void *, hence no strict aliasing.
add_library(dwell_options INTERFACE)
target_include_directories(dwell_options INTERFACE src)
target_compile_definitions(dwell_options INTERFACE _GNU_SOURCE DWELL_VERSION="${PROJECT_VERSION}")
target_compile_options(dwell_options INTERFACE -Wall -Wextra -Wshadow -Wmissing-prototypes
                       -fno-strict-aliasing -fstack-protector-strong $<$<BOOL:${DWELL_WERROR}>:-Werror>)
if(DWELL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(dwell_options INTERFACE ${sanitizers} -O1)
  target_link_options(dwell_options INTERFACE ${sanitizers})
endif()
if(DWELL_FUZZ)
  target_compile_options(dwell_options INTERFACE -fsanitize=fuzzer-no-link)
endif()

# A file named *_x86_64.c or *_aarch64.c is for that processor alone.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(other_processor x86_64)
  target_compile_options(dwell_options INTERFACE -fsigned-char)
else()
  set(other_processor aarch64)
endif()

# dwell_layer(NAME USES...): the current folder becomes the library dwell_NAME.
function(dwell_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$|_${other_processor}\\.c$")
  add_library(dwell_${name} STATIC ${sources})
  target_link_libraries(dwell_${name} PUBLIC dwell_options ${ARGN})
  set_property(GLOBAL APPEND PROPERTY DWELL_LAYERS dwell_${name})
endfunction()

file(GLOB layers CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(layer ${layers})
  get_filename_component(folder ${layer} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_executable(shop examples/shop.c)
target_link_libraries(shop pthread)

if(DWELL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(DWELL_TESTS OR DWELL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
add_subdirectory(packaging)
