option(LIMBUS_FUZZ "Build and run the libFuzzer targets instead of the tests; needs clang" OFF)
option(LIMBUS_TEST_ACCURACY "Also score real eyes, if they are in LIMBUS_SHARED" ON)
set(LIMBUS_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "A folder with data/ and tools/score.py")

add_custom_target(tests)

# Building the product must not need the test library.
find_library(CMOCKA cmocka)
if(NOT CMOCKA)
    return()
endif()

add_library(test_support STATIC support.c)
target_link_libraries(test_support PUBLIC lab ${CMOCKA})
target_compile_definitions(test_support PUBLIC LIMBUS_PROGRAM="$<TARGET_FILE:limbus>"
                                               FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

file(GLOB TEST_SOURCES CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS TEST_SOURCES)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} test_support)
    if(NOT LIMBUS_FUZZ)
        add_dependencies(tests ${name} limbus limbus-station limbus-lab)
        add_test(NAME ${name} COMMAND ${name})
    endif()
endforeach()
target_link_options(test_recognition PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)

if(NOT LIMBUS_FUZZ)
    set_tests_properties(test_commands PROPERTIES ENVIRONMENT
                         LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)
endif()

if(LIMBUS_FUZZ)
    file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS fuzz/*.c)
    foreach(source IN LISTS FUZZ_SOURCES)
        cmake_path(GET source STEM name)
        add_executable(fuzz_${name} ${source})
        target_link_libraries(fuzz_${name} lab)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        add_dependencies(tests fuzz_${name})
        file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus_${name})
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=20000 -max_len=4096 corpus_${name}
                                           ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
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
