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
set(LIMBUS_PARTS "command;station;lab;cuda;postgres;mpi" CACHE STRING "What to build beside the library")
if(command IN_LIST LIMBUS_PARTS)
    pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
    find_library(CSV csv REQUIRED)
endif()
include_directories(include src)

foreach(part kernels library ${LIMBUS_PARTS} python install)
    include(cmake/${part}.cmake OPTIONAL)
endforeach()

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
