target_link_options(test_memory PRIVATE ${ALLOCATORS} LINKER:--wrap=reallocarray,--wrap=strdup,--wrap=strndup)
