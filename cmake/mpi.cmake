# limbus-mpi.so: the module that `limbus` loads under mpirun. It is built where Open MPI is installed.

pkg_check_modules(OPEN_MPI IMPORTED_TARGET ompi-c)
if(OPEN_MPI_FOUND AND TARGET limbus)
    add_library(limbus-mpi MODULE src/cli/mpi/module.c)
    target_link_libraries(limbus-mpi PRIVATE PkgConfig::OPEN_MPI)
    set_target_properties(limbus-mpi PROPERTIES PREFIX "")
    add_dependencies(limbus limbus-mpi)
endif()
