# The tests in python/, on Debian's own Python.

function(add_python_test name)
    add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider
                                  ${CMAKE_CURRENT_SOURCE_DIR}/python/${name}.py)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
                         "LIMBUS_PROGRAM=$<TARGET_FILE:limbus>;PYTHONPATH=${CMAKE_BINARY_DIR}/python")
endfunction()

if(LIMBUS_FUZZ OR CMAKE_CROSSCOMPILING)
    return()
endif()
add_python_test(test_saved)
# A sanitizer needs more memory than the cap leaves, and cannot be loaded into a Python that was built without it.
if(NOT CMAKE_C_FLAGS_RELEASE MATCHES -fsanitize)
    add_python_test(test_limits)
    add_python_test(test_package)
    add_dependencies(tests python)
endif()
