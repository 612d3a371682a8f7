# limbus-station: the commands that need a camera or a video, and the server.

pkg_check_modules(GSTREAMER REQUIRED IMPORTED_TARGET gstreamer-app-1.0 gstreamer-video-1.0)
file(GLOB CAPTURE_SOURCES CONFIGURE_DEPENDS src/capture/*.c)
add_library(video STATIC ${CAPTURE_SOURCES})
target_link_libraries(video PUBLIC command synth PkgConfig::GSTREAMER)

pkg_check_modules(SERVER_LIBS REQUIRED IMPORTED_TARGET libmicrohttpd libcurl)
file(GLOB SERVER_SOURCES CONFIGURE_DEPENDS src/server/*.c)
file(GLOB PAGES CONFIGURE_DEPENDS src/server/pages/*)
add_library(server STATIC ${SERVER_SOURCES})
target_link_libraries(server PUBLIC video PkgConfig::SERVER_LIBS)
set_source_files_properties(src/server/pages.c PROPERTIES OBJECT_DEPENDS "${PAGES}"
                            COMPILE_DEFINITIONS PAGES_FOLDER="${PROJECT_SOURCE_DIR}/src/server/pages")

file(GLOB STATION_COMMANDS CONFIGURE_DEPENDS src/cli/station/*.c)
add_executable(limbus-station ${STATION_COMMANDS})
target_link_libraries(limbus-station server)

add_executable(fill-gallery EXCLUDE_FROM_ALL bench/fill_gallery.c)
target_link_libraries(fill-gallery video)
