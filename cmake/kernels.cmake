# Sets KERNELS: each *_simd.c, compiled once for each instruction set.

file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS src/*_simd.c)
function(add_kernels name)
    add_library(kernels_${name} OBJECT ${KERNEL_SOURCES})
    target_compile_options(kernels_${name} PRIVATE ${ARGN})
    set(KERNELS ${KERNELS} $<TARGET_OBJECTS:kernels_${name}> PARENT_SCOPE)
endfunction()
add_kernels(vector)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_kernels(avx2 -mavx2 -mfma -mpopcnt)
    add_kernels(avx512 -mavx512f -mavx512bw -mavx512vl -mavx512dq -mavx512bitalg -mavx512vpopcntdq -mavx512vbmi
                -mavx512vnni -mfma -mpopcnt)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    add_kernels(dotprod -march=armv8.2-a+dotprod)
endif()

# The int8 kernels' reference is the same source with one lane. They give the same bits on every processor only if no
# multiply-add is contracted.
file(GLOB INT8_SOURCES CONFIGURE_DEPENDS src/nn/int8/*.c)
set_source_files_properties(${INT8_SOURCES} src/nn/fuse.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set(KERNEL_SOURCES ${INT8_SOURCES})
list(FILTER KERNEL_SOURCES INCLUDE REGEX "_simd\\.c$")
add_kernels(scalar -DLIMBUS_SCALAR)
