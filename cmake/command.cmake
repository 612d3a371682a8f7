# The limbus command, and what its sister programs share with it.

file(GLOB SYNTH_SOURCES CONFIGURE_DEPENDS src/synth/*.c)
add_library(synth STATIC ${SYNTH_SOURCES})
target_compile_options(synth PRIVATE -ffinite-math-only -fno-signed-zeros) # lets clamps vectorise
target_link_libraries(synth PUBLIC core)

file(GLOB MANIFEST_SOURCES CONFIGURE_DEPENDS src/manifest/*.c)
add_library(manifest STATIC ${MANIFEST_SOURCES})
target_link_libraries(manifest PUBLIC core ${CSV})

file(GLOB COMMAND_SOURCES CONFIGURE_DEPENDS src/cli/common/*.c)
add_library(command STATIC ${COMMAND_SOURCES})
target_link_libraries(command PUBLIC manifest PkgConfig::JANSSON)

pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)
file(GLOB LIMBUS_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
add_executable(limbus ${LIMBUS_SOURCES})
target_link_libraries(limbus command synth PkgConfig::PNG)

add_executable(run-network bench/run_network.c)
target_link_libraries(run-network core)

add_executable(gallery-bench bench/gallery.c)
target_link_libraries(gallery-bench synth)
