# The Python package. pip builds it through pyproject.toml; the target `python` lays it out in build/python.

if(NOT SKBUILD)
    set(Python_EXECUTABLE /usr/bin/python3 CACHE FILEPATH "The Python that runs the tests")
    set(python_needed QUIET)
endif()
find_package(Python ${python_needed} COMPONENTS Interpreter Development.Module)
if(SKBUILD AND NOT Python_FOUND)
    message(FATAL_ERROR "The Python package needs Python's headers: on Debian, python3-dev")
elseif(CMAKE_CROSSCOMPILING OR NOT Python_FOUND)
    return()
endif()

set(binding ${PROJECT_SOURCE_DIR}/bindings/python)
file(GLOB headers CONFIGURE_DEPENDS include/limbus/*.h ${binding}/*.h)
add_custom_command(OUTPUT python_native.c DEPENDS ${binding}/generate.py ${headers} VERBATIM
                   COMMAND Python::Interpreter ${binding}/generate.py ${CMAKE_C_COMPILER} python_native.c ${headers}
                   COMMAND ${CMAKE_COMMAND} -E touch python_native.c) # cffi leaves an unchanged file alone
set_source_files_properties(${CMAKE_BINARY_DIR}/python_native.c PROPERTIES COMPILE_OPTIONS "-w;-O1")
Python_add_library(python MODULE python_native.c ${binding}/pairs.c)
target_link_libraries(python PRIVATE library)
set_target_properties(python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so INSTALL_RPATH $ORIGIN
                                        LIBRARY_OUTPUT_DIRECTORY python/limbus EXCLUDE_FROM_ALL $<NOT:$<BOOL:${SKBUILD}>>)

file(GLOB modules CONFIGURE_DEPENDS ${binding}/limbus/*.py)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/python/limbus)
foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${CMAKE_BINARY_DIR}/python/limbus/${name} SYMBOLIC)
endforeach()
