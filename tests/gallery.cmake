# The gallery's tests run on a file and, where the module is built, again on PostgreSQL.

add_library(gallery_support STATIC gallery_support.c)
target_link_libraries(gallery_support PUBLIC test_support)

foreach(name test_gallery test_gallery_care test_gallery_commands test_gallery_faults)
    target_link_libraries(${name} gallery_support)
    if(TARGET limbus-postgres)
        # A module lies beside the program that loads it.
        add_custom_command(TARGET ${name} POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                           $<TARGET_FILE:limbus-postgres> ${CMAKE_CURRENT_BINARY_DIR}/limbus-postgres.so)
        add_test(NAME ${name}_postgres COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-postgres $<TARGET_FILE:${name}>)
        set_tests_properties(${name}_postgres PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endforeach()

if(TEST accuracy)
    add_test(NAME identification COMMAND /usr/bin/python3 ${PROJECT_SOURCE_DIR}/bench/identification.py --least 0.99
                                         $<TARGET_FILE:limbus> ${LIMBUS_SHARED}/data/mmu2/manifest.csv)
endif()
