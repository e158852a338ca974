# Each file is a libFuzzer target. Without DWELL_FUZZ they are only compiled.
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  if(DWELL_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
    add_dependencies(fuzzers fuzz_${name})
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} dwell_experiment dwell_recorder dwell_render)
endforeach()

if(DWELL_FUZZ)
  set(cli ${PROJECT_SOURCE_DIR}/src/cli)
  target_sources(fuzz_text PRIVATE ${cli}/choices.c ${cli}/read/filter_options.c ${cli}/messages.c)
  target_link_options(fuzz_text PRIVATE
                      LINKER:--wrap=open,--wrap=fopen,--wrap=exit,--wrap=nearest_event_name)
endif()
