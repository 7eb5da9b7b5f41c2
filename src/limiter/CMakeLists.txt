directory_builds_guests()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(allot-limiter SHARED ${sources})
target_include_directories(allot-limiter PRIVATE ${PROJECT_SOURCE_DIR}/src)
link_for_old_glibc(allot-limiter)
# Its table must hold its own hooks, whoever else has their names; and it has a thread, so it stays.
target_link_options(allot-limiter PRIVATE LINKER:-Bsymbolic-functions,-z,defs,-z,nodelete)
set_target_properties(allot-limiter PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
