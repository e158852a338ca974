pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf liblzma libdeflate)
find_library(LIBIBERTY iberty REQUIRED)
find_library(LIBZYDIS Zydis REQUIRED)
dwell_layer(symbols dwell_base PkgConfig::LIBDW ${LIBIBERTY} ${LIBZYDIS})
