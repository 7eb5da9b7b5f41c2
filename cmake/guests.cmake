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
