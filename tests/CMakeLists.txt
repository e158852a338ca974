pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_subdirectory(scripted)

# unit/LAYER/NAME_test.c is a program that tests src/LAYER. The folder's other files are helpers.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(layer ${folder} NAME)
  get_filename_component(name ${source} NAME_WE)
  if(NOT TARGET ${layer}_test_helpers)
    file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
    if(helpers)
      add_library(${layer}_test_helpers STATIC ${helpers})
      set(scope PUBLIC)
    else()
      add_library(${layer}_test_helpers INTERFACE)
      set(scope INTERFACE)
    endif()
    target_link_libraries(${layer}_test_helpers ${scope} dwell_${layer} PkgConfig::CMOCKA m)
    target_include_directories(${layer}_test_helpers ${scope} unit)
    target_compile_definitions(${layer}_test_helpers ${scope}
                               DWELL_PROGRAM="${PROJECT_BINARY_DIR}/dwell")
  endif()
  add_executable(${layer}_${name} ${source})
  target_link_libraries(${layer}_${name} ${layer}_test_helpers)
  add_test(NAME ${layer}_${name} COMMAND ${layer}_${name})
endforeach()

# Prints what the tests check of a recording's requests.
add_executable(print_requests tools/print_requests.c)
target_link_libraries(print_requests dwell_recording)

# Programs with known answers, built without frame pointers, as distributions do.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c)
foreach(source ${workloads})
  get_filename_component(name ${source} NAME_WE)
  add_executable(workload_${name} ${source})
  target_compile_options(workload_${name} PRIVATE -O2 -g -fomit-frame-pointer -Wall -Wextra)
  target_link_libraries(workload_${name} pthread)
  set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)
endforeach()
