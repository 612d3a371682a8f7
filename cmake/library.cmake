# liblimbus.

pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET lept libexif libprotobuf-c sqlite3 libsodium)
find_program(PROTOC_C protoc-c REQUIRED)
find_path(ONNX_PROTO_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)

add_custom_command(OUTPUT onnx.pb-c.c onnx.pb-c.h COMMAND ${PROTOC_C} --c_out=. -I${ONNX_PROTO_DIR} onnx.proto)
add_library(onnx_proto OBJECT onnx.pb-c.c)
target_include_directories(onnx_proto SYSTEM PUBLIC ${CMAKE_BINARY_DIR})

include(models/embed.cmake)
file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS src/base/*.c src/image/*.c src/nn/*.c src/iris/*.c
                                                 src/gallery/*.c src/draw/overlay.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "_simd\\.c$|/gallery/postgres/")
add_library(core_objects OBJECT ${CORE_SOURCES} ${BUILTIN_MODELS_SOURCE})
target_link_libraries(core_objects PUBLIC onnx_proto PkgConfig::CORE_LIBS OpenMP::OpenMP_C m)
set(CORE_OBJECTS $<TARGET_OBJECTS:core_objects> $<TARGET_OBJECTS:onnx_proto> ${KERNELS})

# Users link liblimbus.so, which exports the public header alone. Our programs link the same objects statically.
add_library(library SHARED ${CORE_OBJECTS})
target_link_libraries(library PRIVATE PkgConfig::CORE_LIBS OpenMP::OpenMP_C m)
target_link_options(library PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/limbus.map)
set_target_properties(library PROPERTIES OUTPUT_NAME limbus VERSION ${PROJECT_VERSION} SOVERSION 0
                                         LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/limbus.map)
add_library(core STATIC ${CORE_OBJECTS})
target_link_libraries(core PUBLIC PkgConfig::CORE_LIBS OpenMP::OpenMP_C m)
