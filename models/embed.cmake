# Writes BUILTIN_MODELS_SOURCE, a C file that holds every models/SET/NAME.onnx of the chosen sets.
# A large model is copied beside the library instead, as SET-NAME.onnx; LIMBUS_MODEL_FILES lists those copies.

set(LIMBUS_MODEL_SETS "research;open" CACHE STRING "The model sets to compile in; the first is the default")
set(BUILTIN_MODELS_SOURCE ${CMAKE_BINARY_DIR}/builtin_models.c)
set(LARGEST_EMBEDDED_BYTES 4000000)

foreach(model_set IN LISTS LIMBUS_MODEL_SETS)
    file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${model_set}/*.onnx)
    if(NOT files)
        message(FATAL_ERROR "There is no model set '${model_set}' in models/")
    endif()
    foreach(file IN LISTS files)
        cmake_path(GET file STEM name)
        file(SIZE ${file} size)
        if(size GREATER LARGEST_EMBEDDED_BYTES)
            configure_file(${file} ${CMAKE_BINARY_DIR}/${model_set}-${name}.onnx COPYONLY)
            list(APPEND LIMBUS_MODEL_FILES ${CMAKE_BINARY_DIR}/${model_set}-${name}.onnx)
            string(APPEND table "    {\"${model_set}/${name}\", NULL, NULL, \"${model_set}-${name}.onnx\"},\n")
            continue()
        endif()
        string(MAKE_C_IDENTIFIER model_${model_set}_${name} symbol)
        string(APPEND embedded "EMBED(${symbol}, \"${file}\");\n")
        string(APPEND table "    {\"${model_set}/${name}\", ${symbol}, ${symbol}_end, NULL},\n")
        set_property(SOURCE ${BUILTIN_MODELS_SOURCE} APPEND PROPERTY OBJECT_DEPENDS ${file})
    endforeach()
endforeach()
list(GET LIMBUS_MODEL_SETS 0 default_set)

file(CONFIGURE OUTPUT ${BUILTIN_MODELS_SOURCE} @ONLY CONTENT [[
#include "iris/models.h"

#define EMBED(symbol, path)                                                                                    \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" path "\"\n" #symbol "_end:\n.popsection");        \
    extern const uint8_t symbol[] __attribute__((visibility("hidden"))),                                       \
        symbol##_end[] __attribute__((visibility("hidden")))

@embedded@
const builtin_model BUILTIN_MODELS[] = {
@table@    {0},
};
const char DEFAULT_MODEL_SET[] = "@default_set@";
]])
