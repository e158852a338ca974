file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(dwell ${sources})
target_link_libraries(dwell dwell_experiment dwell_fleet dwell_recorder dwell_render dwell_top)
set_target_properties(dwell PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
