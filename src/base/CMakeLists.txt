dwell_layer(base m pthread)
# stb_ds's hash shifts into the sign bit.
set_source_files_properties(containers.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)
