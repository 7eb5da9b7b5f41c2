file(GLOB parts CONFIGURE_DEPENDS *.c)
add_library(simulation-parts OBJECT ${parts})
target_include_directories(simulation-parts PRIVATE ..)
target_link_libraries(simulation-parts PUBLIC test-support)

add_executable(fault-simulation)
target_link_libraries(fault-simulation PRIVATE simulation-parts)

# soak/plants.py writes a spoilt copy of one source here, which the linker takes for the library's.
set(spoilt ${CMAKE_CURRENT_BINARY_DIR}/spoilt.c)
file(TOUCH ${spoilt})
add_executable(spoilt-simulation EXCLUDE_FROM_ALL ${spoilt})
target_compile_options(spoilt-simulation PRIVATE -w)
target_link_libraries(spoilt-simulation PRIVATE simulation-parts)
