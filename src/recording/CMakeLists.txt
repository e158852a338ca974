pkg_check_modules(RECORDING_LIBS REQUIRED IMPORTED_TARGET libzstd libdeflate)
dwell_layer(recording dwell_base PkgConfig::RECORDING_LIBS)
