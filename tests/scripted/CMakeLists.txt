# The scripted engine, for the tests in unit/scripted and, as `play`, for the end-to-end tests.
add_library(dwell_scripted STATIC exchanges.c machine.c script.c scripted.c)
target_include_directories(dwell_scripted PUBLIC ..)
target_link_libraries(dwell_scripted PUBLIC dwell_recorder dwell_render)

# Calls to each function that machine.c marks STAND_IN or LEFT_OUT go there.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS machine.c)
file(STRINGS machine.c replaced REGEX "^(STAND_IN|LEFT_OUT)\\(")
string(REGEX MATCHALL "[a-z][a-z_]+" replaced "${replaced}")
list(TRANSFORM replaced PREPEND LINKER:--wrap=)
target_link_options(dwell_scripted INTERFACE ${replaced})

add_executable(play play.c)
target_link_libraries(play dwell_scripted)
set_target_properties(play PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
