# limbus-postgres.so: the module for a gallery in PostgreSQL. It is built where libpq is installed.

pkg_check_modules(LIBPQ IMPORTED_TARGET libpq)
if(LIBPQ_FOUND)
    add_library(limbus-postgres MODULE src/gallery/postgres/postgres.c)
    target_link_libraries(limbus-postgres PRIVATE PkgConfig::LIBPQ)
    set_target_properties(limbus-postgres PROPERTIES PREFIX "")
    add_dependencies(core_objects limbus-postgres) # whatever holds the library may load it
endif()
