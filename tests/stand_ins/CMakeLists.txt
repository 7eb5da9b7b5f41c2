# Stand-ins for NVIDIA's libraries. Other people's programs load them, so they have no sanitizers.
directory_builds_guests()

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

# In a folder of its own, so that a test can have NVML without CUDA.
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.c)
add_library(stand-in-cuda SHARED ${cuda_sources})
target_link_options(stand-in-cuda PRIVATE LINKER:-Bsymbolic)
set_target_properties(stand-in-cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda)
target_include_directories(stand-in-cuda PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_options(stand-in-cuda PUBLIC -Wno-unused-parameter)
target_link_libraries(stand-in-cuda PUBLIC dl pthread)

file(GLOB tenant_sources CONFIGURE_DEPENDS tenant/*.c)
add_executable(cuda-tenant ${tenant_sources})
target_link_libraries(cuda-tenant PRIVATE stand-in-cuda)
# The loader of glibc 2.17, when run as a command, botches the copy relocations of -fPIE.
target_compile_options(cuda-tenant PRIVATE -fPIC)

# All that is made here, for `make test-node`.
get_directory_property(stand_ins BUILDSYSTEM_TARGETS)
add_custom_target(stand-ins)
add_dependencies(stand-ins ${stand_ins})
