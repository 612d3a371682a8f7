# The GPU modules. Running and searching need only the driver; training needs cuDNN and cuBLAS too.

add_executable(run-gpu EXCLUDE_FROM_ALL bench/run_gpu.c)
target_link_libraries(run-gpu core)

option(LIMBUS_CUDA "Build the GPU modules, if CUDA 12 or later is here" ON)
if(LIMBUS_CUDA AND NOT CMAKE_CROSSCOMPILING)
    find_package(CUDAToolkit 12 QUIET)
endif()
if(NOT CUDAToolkit_FOUND)
    return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_ARCHITECTURES "87-real;90" CACHE STRING "Orin, and Hopper or later")
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)

function(add_gpu_module name)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    add_library(${name} MODULE ${sources})
    set_target_properties(${name} PROPERTIES PREFIX "")
    # In place of the options for C.
    set_property(TARGET ${name} PROPERTY COMPILE_OPTIONS --default-stream=per-thread --Werror=all-warnings
                                                         -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
endfunction()

add_gpu_module(limbus-cuda src/cuda/run/*.cu)
add_gpu_module(limbus-cuda-search src/cuda/search/*.cu)

find_library(CUDNN cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN AND lab IN_LIST LIMBUS_PARTS)
    add_gpu_module(limbus-cuda-train src/cuda/train/*.cu)
    target_link_libraries(limbus-cuda-train ${CUDNN} CUDA::cublas)
endif()
