# 'cmake --install', the Debian packages and the wheel's files. Each component is one package.
#
# Programs, modules and weights find each other beside their real paths, so all lie in one private folder, as they do
# in the build. The command and the library are linked from the usual places.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

if(SKBUILD)
    install(DIRECTORY bindings/python/limbus DESTINATION . PATTERN __pycache__ EXCLUDE)
    install(PROGRAMS $<TARGET_FILE:library> DESTINATION limbus RENAME $<TARGET_SONAME_FILE_NAME:library>)
    install(FILES ${LIMBUS_MODEL_FILES} DESTINATION limbus)
    foreach(target python limbus-postgres limbus-cuda limbus-cuda-search)
        if(TARGET ${target})
            install(TARGETS ${target} DESTINATION limbus)
        endif()
    endforeach()
    return()
endif()

set(private ${CMAKE_INSTALL_LIBDIR}/limbus)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME limbus)

function(install_link folder name)
    cmake_path(RELATIVE_PATH private BASE_DIRECTORY ${folder} OUTPUT_VARIABLE way)
    file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/links)
    file(CREATE_LINK ${way}/${name} ${CMAKE_BINARY_DIR}/links/${name} SYMBOLIC)
    install(FILES ${CMAKE_BINARY_DIR}/links/${name} DESTINATION ${folder})
endfunction()

# The library, for C programmers.
target_include_directories(library INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(library PROPERTIES EXPORT_NAME limbus)
get_target_property(soversion library SOVERSION)
install(TARGETS library EXPORT limbus-config DESTINATION ${private})
install_link(${CMAKE_INSTALL_LIBDIR} liblimbus.so)
install_link(${CMAKE_INSTALL_LIBDIR} liblimbus.so.${soversion})
install(FILES ${LIMBUS_MODEL_FILES} DESTINATION ${private})
install(DIRECTORY include/limbus TYPE INCLUDE)
install(EXPORT limbus-config NAMESPACE limbus:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/limbus)
write_basic_package_version_file(limbus-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_BINARY_DIR}/limbus-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/limbus)
file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${packaging}/limbus.pc.in limbus.pc @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/limbus.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES models/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/models)

if(TARGET limbus)
    install(TARGETS limbus DESTINATION ${private})
    install_link(${CMAKE_INSTALL_BINDIR} limbus)
    install(FILES ${packaging}/completion.bash RENAME limbus
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    if(NOT CMAKE_CROSSCOMPILING)
        install(CODE "execute_process(COMMAND \"${packaging}/write-manuals\" \"$<TARGET_FILE:limbus>\"
                      \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_MANDIR}/man1\" COMMAND_ERROR_IS_FATAL ANY)")
    endif()
endif()

if(TARGET limbus-station)
    set(system hardware/system)
    set(documents ${CMAKE_INSTALL_DATADIR}/doc/limbus-station)
    install(FILES ${system}/limbus-station.service ${system}/limbus-kiosk.service DESTINATION lib/systemd/system
            COMPONENT limbus-station)
    install(FILES ${system}/limbus.sysusers RENAME limbus.conf DESTINATION lib/sysusers.d COMPONENT limbus-station)
    install(FILES ${system}/limbus-station.default RENAME limbus-station DESTINATION /etc/default
            COMPONENT limbus-station EXCLUDE_FROM_ALL) # only the Debian package writes outside the prefix
    install(DIRECTORY hardware DESTINATION ${documents} COMPONENT limbus-station)
    install(FILES src/server/pages/openapi.json DESTINATION ${documents} COMPONENT limbus-station)
endif()

set(CPACK_COMPONENTS_ALL)
# A package of the target of the same name, if that is built.
macro(debian_package name summary)
    if(TARGET ${name})
        string(TOUPPER ${name} NAME)
        list(APPEND CPACK_COMPONENTS_ALL ${name})
        set(CPACK_DEBIAN_${NAME}_PACKAGE_NAME ${name})
        set(CPACK_DEBIAN_${NAME}_DESCRIPTION ${summary})
        cmake_parse_arguments(package "" "DEPENDS;RECOMMENDS" "" ${ARGN})
        set(CPACK_DEBIAN_${NAME}_PACKAGE_RECOMMENDS ${package_RECOMMENDS})
        if(NOT ${name} STREQUAL limbus)
            install(TARGETS ${name} DESTINATION ${private} COMPONENT ${name})
            list(PREPEND package_DEPENDS "limbus (= ${PROJECT_VERSION})")
        endif()
        list(JOIN package_DEPENDS ", " CPACK_DEBIAN_${NAME}_PACKAGE_DEPENDS)
        install(FILES ${CMAKE_BINARY_DIR}/copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${name} COMPONENT ${name})
    endif()
endmacro()

file(READ LICENSE licence)
file(CONFIGURE OUTPUT copyright CONTENT [[
The built-in "research" models are for research and non-commercial use only: see models/README.md in the documents of
the package limbus. All the code is under this licence.

${licence}]])

set(video_plugins "gstreamer1.0-plugins-base, gstreamer1.0-plugins-good")
debian_package(limbus "The library, its headers and the command, with the models compiled in.")
debian_package(limbus-station "The commands for cameras and videos, the kiosk and the HTTP interface."
               DEPENDS ${video_plugins} RECOMMENDS "gstreamer1.0-libav, gstreamer1.0-libcamera")
set(CPACK_DEBIAN_LIMBUS-STATION_PACKAGE_SUGGESTS "cage, chromium, curl, fonts-dejavu-core")
set(CPACK_DEBIAN_LIMBUS-STATION_PACKAGE_CONTROL_EXTRA ${packaging}/postinst ${packaging}/conffiles)
debian_package(limbus-lab "The commands that train, evaluate and render."
               DEPENDS ${video_plugins} RECOMMENDS "gstreamer1.0-plugins-ugly, fonts-dejavu-core")
debian_package(limbus-postgres "The module for galleries that stations share in PostgreSQL.")
debian_package(limbus-mpi "Search and de-duplication across a cluster." DEPENDS openmpi-bin)
debian_package(limbus-cuda "The module for NVIDIA GPUs. It needs NVIDIA's driver, CUDA and cuDNN.")
foreach(module limbus-cuda-search limbus-cuda-train)
    if(TARGET ${module})
        install(TARGETS ${module} DESTINATION ${private} COMPONENT limbus-cuda)
    endif()
endforeach()
set(CPACK_DEBIAN_LIMBUS-CUDA_PACKAGE_SHLIBDEPS OFF) # NVIDIA's libraries come by many routes

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${CMAKE_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The Limbus developers <limbus@localhost>" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "iris recognition, from camera to decision")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
