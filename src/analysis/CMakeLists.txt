dwell_layer(analysis dwell_recording)
# The scope guards read a pointer of any type as a char * or void *.
target_compile_options(dwell_analysis PUBLIC -fno-strict-aliasing)
