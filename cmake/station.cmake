# limbus-station: the commands that need a camera or a video.

pkg_check_modules(GSTREAMER REQUIRED IMPORTED_TARGET gstreamer-app-1.0 gstreamer-video-1.0)
add_library(video STATIC src/capture/video.c)
target_link_libraries(video PUBLIC core PkgConfig::GSTREAMER)

file(GLOB STATION_COMMANDS CONFIGURE_DEPENDS src/cli/station/*.c)
add_executable(limbus-station ${STATION_COMMANDS})
target_link_libraries(limbus-station command video)
