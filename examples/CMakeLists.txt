# A project of its own, on an installed Limbus.
cmake_minimum_required(VERSION 3.16)
project(examples C)

find_package(limbus 0.1 REQUIRED)
foreach(example compare gallery)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} limbus::limbus)
endforeach()
