# A module lies beside the program that loads it.
foreach(module limbus-cuda limbus-cuda-search limbus-cuda-train)
    if(TARGET ${module})
        file(CREATE_LINK ../${module}.so ${CMAKE_CURRENT_BINARY_DIR}/${module}.so SYMBOLIC)
        add_dependencies(tests ${module})
    endif()
endforeach()
