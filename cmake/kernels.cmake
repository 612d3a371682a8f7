# Sets KERNELS: each *_simd.c, compiled once for each instruction set.

file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS src/*_simd.c)
function(add_kernels name)
    add_library(kernels_${name} OBJECT ${KERNEL_SOURCES})
    target_compile_options(kernels_${name} PRIVATE ${ARGN})
    add_executable(peak-${name} EXCLUDE_FROM_ALL bench/peak.c)
    target_compile_options(peak-${name} PRIVATE ${ARGN})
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

# The int8 kernels' reference is the same source with one lane.
list(FILTER KERNEL_SOURCES INCLUDE REGEX "/int8/")
add_kernels(scalar -DLIMBUS_SCALAR)

# With no multiply-add contracted, an image gives the same template on every processor.
file(GLOB EXACT_SOURCES CONFIGURE_DEPENDS src/nn/fuse.c src/nn/int8/*.c src/image/*.c src/iris/*.c)
set_source_files_properties(${EXACT_SOURCES} PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

add_executable(run-frame EXCLUDE_FROM_ALL bench/run_frame.c)
target_link_libraries(run-frame synth)
add_library(count-blocks MODULE EXCLUDE_FROM_ALL bench/count_blocks.c)
