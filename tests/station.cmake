# The server, through its socket and through a browser.

if(NOT TARGET server)
    return()
endif()

target_link_libraries(test_faces video)
target_link_libraries(test_kiosk video)
if(LIMBUS_FUZZ)
    target_link_libraries(fuzz_http server)
endif()

add_executable(render-face station/render_face.c)
target_link_libraries(render-face test_support)
if("station_api" MATCHES "${LIMBUS_TESTS}" OR "station_browser" MATCHES "${LIMBUS_TESTS}")
    add_dependencies(tests render-face limbus limbus-station limbus-lab)
endif()

function(add_station_test name)
    add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider ${ARGN}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/station)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
                         "LIMBUS_PROGRAM=$<TARGET_FILE:limbus>;RENDER_FACE=$<TARGET_FILE:render-face>")
endfunction()

add_station_test(station_api test_api.py test_guards.py test_camera.py)
find_program(CHROMEDRIVER chromedriver)
if(CHROMEDRIVER AND NOT CMAKE_C_FLAGS_RELEASE MATCHES -fsanitize)
    add_station_test(station_browser test_browser.py)
endif()
