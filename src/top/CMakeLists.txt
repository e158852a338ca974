pkg_check_modules(TOP_LIBS REQUIRED ncursesw)
# Its own flags would define _XOPEN_SOURCE for every file that uses this layer.
dwell_layer(top dwell_render ${TOP_LIBS_LINK_LIBRARIES})
target_include_directories(dwell_top PRIVATE ${TOP_LIBS_INCLUDE_DIRS})
