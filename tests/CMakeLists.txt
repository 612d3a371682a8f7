option(LIMBUS_FUZZ "Also build the libFuzzer targets; needs clang" OFF)
option(LIMBUS_TEST_ACCURACY "Also score real eyes, if they are in LIMBUS_SHARED" ON)
set(LIMBUS_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "A folder with data/ and tools/score.py")
set(LIMBUS_TESTS "." CACHE STRING "A regular expression for the tests to build and run")

add_custom_target(tests)

# Building the product must not need the test library, though the tests need most of the product.
find_library(CMOCKA cmocka)
if(NOT CMOCKA OR NOT TARGET limbus-lab)
    return()
endif()

add_library(test_support STATIC support.c)
target_link_libraries(test_support PUBLIC lab ${CMOCKA})
target_compile_definitions(test_support PUBLIC LIMBUS_PROGRAM="$<TARGET_FILE:limbus>"
                                               FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                                               COMPILER_FLAGS="${CMAKE_C_FLAGS_RELEASE}")

file(GLOB TEST_SOURCES CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS TEST_SOURCES)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} test_support)
    add_test(NAME ${name} COMMAND ${name})
    if(name MATCHES "${LIMBUS_TESTS}")
        add_dependencies(tests ${name} limbus limbus-station limbus-lab)
    endif()
endforeach()

set(ALLOCATORS LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
target_link_options(test_recognition PRIVATE ${ALLOCATORS})

if(LIMBUS_FUZZ)
    file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS fuzz/*.c)
    foreach(source IN LISTS FUZZ_SOURCES)
        cmake_path(GET source STEM name)
        add_executable(fuzz_${name} ${source})
        target_link_libraries(fuzz_${name} lab)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        add_dependencies(tests fuzz_${name})
        file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus_${name})
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=20000 -max_total_time=10 -max_len=4096
                                           -close_fd_mask=2 corpus_${name} ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
    endforeach()
elseif(LIMBUS_TEST_ACCURACY AND LIMBUS_MODEL_SETS MATCHES "^research" AND EXISTS ${LIMBUS_SHARED}/tools/score.py)
    add_test(NAME accuracy COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/accuracy.py ${LIMBUS_SHARED}
                                   $<TARGET_FILE:limbus>)
endif()

# What a part's tests need beyond the above.
file(GLOB PARTS CONFIGURE_DEPENDS *.cmake)
foreach(part IN LISTS PARTS)
    include(${part})
endforeach()

# Its other cases take half a minute under the thread sanitizer, on code that test_gallery also runs.
if(CMAKE_C_FLAGS_RELEASE MATCHES -fsanitize=thread)
    set_property(TEST test_search APPEND PROPERTY ENVIRONMENT LIMBUS_ONLY=threads*)
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
get_directory_property(names TESTS)
foreach(name IN LISTS names)
    # Tests run side by side, so an idle thread must not spin. Archer complains unless it reads "ignore...=1" here, but
    # that would hide every race through memcpy, memset or free: races.options turns it off again.
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive
                 LSAN_OPTIONS=suppressions=${here}/leaks.supp:print_suppressions=0
                 TSAN_OPTIONS=suppressions=${here}/races.supp:ignore_noninstrumented_modules=1:include=${here}/races.options)
    if(NOT name MATCHES "${LIMBUS_TESTS}")
        set_property(TEST ${name} PROPERTY DISABLED ON)
    endif()
endforeach()
