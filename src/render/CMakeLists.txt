pkg_check_modules(RENDER_LIBS REQUIRED IMPORTED_TARGET jansson mxml libdeflate sqlite3)
dwell_layer(render dwell_analysis PkgConfig::RENDER_LIBS resolv) # resolv has base64

# The assembler embeds each script and style sheet of web/, as a C string.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS ${web}/*.js ${web}/*.css)
foreach(asset ${assets})
  file(RELATIVE_PATH name ${web} ${asset})
  string(MAKE_C_IDENTIFIER "asset_${name}" symbol)
  string(APPEND definitions "extern __attribute__((visibility(\"hidden\"))) const char ${symbol}[];"
                           "\n__asm__(\".pushsection .rodata; "
         "${symbol}: .incbin \\\"${asset}\\\"; .byte 0; .popsection\");\n")
  string(APPEND entries "\t{ \"${name}\", ${symbol} },\n")
endforeach()
configure_file(page/assets.c.in assets.c)
target_sources(dwell_render PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/assets.c PROPERTIES OBJECT_DEPENDS "${assets}")
