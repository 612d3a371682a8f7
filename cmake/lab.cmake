# limbus-lab: training, evaluation and rendering.

pkg_check_modules(LAB_LIBS REQUIRED IMPORTED_TARGET lapacke cairo)
file(GLOB_RECURSE LAB_SOURCES CONFIGURE_DEPENDS src/lab/*.c src/draw/*.c)
list(FILTER LAB_SOURCES EXCLUDE REGEX "/overlay\\.c$")
add_library(lab STATIC ${LAB_SOURCES})
target_link_libraries(lab PUBLIC command synth PkgConfig::LAB_LIBS)

file(GLOB LAB_COMMANDS CONFIGURE_DEPENDS src/cli/lab/*.c)
add_executable(limbus-lab ${LAB_COMMANDS})
target_link_libraries(limbus-lab lab video)
