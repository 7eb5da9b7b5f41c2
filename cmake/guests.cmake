# For code that is loaded into other people's programs, and for the programs that stand in for them.

set(ALLOT_SYSROOT "" CACHE PATH "An older glibc for the limiter; see `make limiter-release`")

# A program without sanitizers cannot load a library with them.
macro(directory_builds_guests)
  foreach(property COMPILE_OPTIONS LINK_OPTIONS)
    get_directory_property(options ${property})
    list(FILTER options EXCLUDE REGEX "sanitize|^-pie$|^-O1$")
    set_directory_properties(PROPERTIES ${property} "${options}")
  endforeach()
  if(ALLOT_SYSROOT)
    # With --sysroot alone, Debian's compiler still finds its own start files and libc first.
    add_compile_options(--sysroot=${ALLOT_SYSROOT})
    add_link_options(--sysroot=${ALLOT_SYSROOT} -B${ALLOT_SYSROOT}/usr/lib64
                     -L${ALLOT_SYSROOT}/usr/lib64 -L${ALLOT_SYSROOT}/lib64)
  endif()
endmacro()

# A preloaded library that needs a newer glibc than its image has stops every program there.
function(link_for_old_glibc target)
  if(ALLOT_SYSROOT)
    target_link_libraries(${target} PRIVATE dl pthread)
    return()
  endif()
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
  foreach(soname libdl.so.2 libpthread.so.0)
    add_library(names-${soname} SHARED ${PROJECT_SOURCE_DIR}/cmake/old_glibc_names.c)
    set_target_properties(names-${soname} PROPERTIES NO_SONAME ON)
    target_link_options(names-${soname} PRIVATE LINKER:-soname,${soname})
    target_link_libraries(${target} PRIVATE $<TARGET_FILE:names-${soname}>)
    add_dependencies(${target} names-${soname})
  endforeach()
endfunction()
