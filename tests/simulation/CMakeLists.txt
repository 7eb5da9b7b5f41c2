file(GLOB parts CONFIGURE_DEPENDS *.c)
add_executable(fault-simulation ${parts})
target_include_directories(fault-simulation PRIVATE ..)
target_link_libraries(fault-simulation PRIVATE test-support)
