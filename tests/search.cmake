add_executable(search-stages ${PROJECT_SOURCE_DIR}/bench/search_stages.c)
target_link_libraries(search-stages command synth)
if(NOT LIMBUS_FUZZ AND LIMBUS_TEST_ACCURACY AND EXISTS ${LIMBUS_SHARED}/data/mmu2/images)
    add_dependencies(tests search-stages)
    add_test(NAME search_stages COMMAND search-stages ${LIMBUS_SHARED}/data/mmu2/images)
endif()

add_dependencies(test_cluster gallery-bench)
target_link_libraries(test_cluster gallery_support)
target_compile_definitions(test_cluster PRIVATE GALLERY_BENCH="$<TARGET_FILE:gallery-bench>"
                                                HAS_MPI=$<TARGET_EXISTS:limbus-mpi>)
