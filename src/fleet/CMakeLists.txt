pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
dwell_layer(fleet dwell_render PkgConfig::XXHASH)
