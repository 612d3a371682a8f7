cmake_minimum_required(VERSION 3.21)
project(limbus VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE LIMBUS_VERSION="${PROJECT_VERSION}")
# Nothing reads errno or traps after arithmetic; saying so lets loops vectorise.
add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno -fno-trapping-math -ffp-contract=fast -fopenmp-simd)

find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED)
pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET lept libexif libprotobuf-c)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LAB_LIBS REQUIRED IMPORTED_TARGET lapacke cairo)
pkg_check_modules(GSTREAMER REQUIRED IMPORTED_TARGET gstreamer-app-1.0 gstreamer-video-1.0)
find_library(CSV csv REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
find_path(ONNX_PROTO_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)

add_custom_command(OUTPUT onnx.pb-c.c onnx.pb-c.h COMMAND ${PROTOC_C} --c_out=. -I${ONNX_PROTO_DIR} onnx.proto)
add_library(onnx_proto OBJECT onnx.pb-c.c)
target_include_directories(onnx_proto SYSTEM PUBLIC ${CMAKE_BINARY_DIR})
include_directories(include src)

# ---- The library ----

# Each *_simd.c is compiled once for each instruction set.
function(add_kernels name)
    add_library(kernels_${name} OBJECT src/nn/cpu/product_simd.c src/iris/cpu/tally_simd.c)
    target_compile_options(kernels_${name} PRIVATE ${ARGN})
    set(KERNELS ${KERNELS} $<TARGET_OBJECTS:kernels_${name}> PARENT_SCOPE)
endfunction()
add_kernels(vector)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_kernels(avx2 -mavx2 -mfma)
    add_kernels(avx512 -mavx512f -mavx512bw -mavx512bitalg -mfma)
endif()

include(models/embed.cmake)
file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS src/base/*.c src/image/*.c src/nn/*.c src/iris/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "_simd\\.c$")
add_library(core_objects OBJECT ${CORE_SOURCES} ${BUILTIN_MODELS_SOURCE})
target_link_libraries(core_objects PUBLIC onnx_proto PkgConfig::CORE_LIBS m)
set(CORE_OBJECTS $<TARGET_OBJECTS:core_objects> $<TARGET_OBJECTS:onnx_proto> ${KERNELS})

# Users link liblimbus.so, which exports the public header alone. Our programs link the same objects statically.
add_library(library SHARED ${CORE_OBJECTS})
target_link_libraries(library PRIVATE PkgConfig::CORE_LIBS m)
target_link_options(library PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/limbus.map)
set_target_properties(library PROPERTIES OUTPUT_NAME limbus VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(core STATIC ${CORE_OBJECTS})
target_link_libraries(core PUBLIC PkgConfig::CORE_LIBS m)

# ---- The programs ----

file(GLOB SYNTH_SOURCES CONFIGURE_DEPENDS src/synth/*.c)
add_library(synth STATIC ${SYNTH_SOURCES})
target_compile_options(synth PRIVATE -ffinite-math-only -fno-signed-zeros) # lets clamps vectorise
target_link_libraries(synth PUBLIC core)

file(GLOB LAB_SOURCES CONFIGURE_DEPENDS src/lab/*.c)
add_library(lab STATIC ${LAB_SOURCES})
target_link_libraries(lab PUBLIC synth OpenMP::OpenMP_C PkgConfig::JANSSON PkgConfig::LAB_LIBS ${CSV})

add_library(video STATIC src/capture/video.c)
target_link_libraries(video PUBLIC core PkgConfig::GSTREAMER)

add_library(command STATIC src/cli/command.c src/cli/inputs.c)
target_link_libraries(command PUBLIC core OpenMP::OpenMP_C PkgConfig::JANSSON ${CSV})

add_executable(limbus src/cli/main.c src/cli/bench.c src/cli/compare.c src/cli/models.c src/cli/quality.c
                      src/cli/segment.c src/draw/overlay.c)
target_link_libraries(limbus command synth)
add_executable(limbus-station src/cli/station_main.c src/cli/capture.c src/cli/eyes.c)
target_link_libraries(limbus-station command video)
add_executable(limbus-lab src/cli/lab_main.c src/cli/calibrate.c src/cli/synth.c src/cli/synth_video.c
                          src/cli/train.c src/draw/plot.c)
target_link_libraries(limbus-lab command lab video)
add_executable(run-network bench/run_network.c)
target_link_libraries(run-network core)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
