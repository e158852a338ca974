pkg_check_modules(RENDER_LIBS REQUIRED IMPORTED_TARGET jansson mxml)
dwell_layer(render dwell_analysis PkgConfig::RENDER_LIBS)
