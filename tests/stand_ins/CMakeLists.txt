# Stand-ins for NVIDIA's libraries. Other people's programs load them, so they have no sanitizers.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize|^-pie$")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

file(GLOB nvml_sources CONFIGURE_DEPENDS nvml/*.c)
add_library(stand-in-nvml-objects OBJECT ${nvml_sources})
target_include_directories(stand-in-nvml-objects PRIVATE ${PROJECT_SOURCE_DIR}/src)

function(add_nvml target exports folder)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/nvml/${exports})
  add_library(${target} SHARED $<TARGET_OBJECTS:stand-in-nvml-objects>)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                        LINK_DEPENDS ${script} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

add_nvml(stand-in-nvml exports.map ${CMAKE_CURRENT_BINARY_DIR})
add_nvml(stand-in-old-nvml old_exports.map ${CMAKE_CURRENT_BINARY_DIR}/old)
