# Adds to the list `sources_variable` the C form of the messages in `path`. For a/b.proto, the
# header is <b.pb-c.h>. It is made while configuring, so that the linters find it without a build.
function(compile_messages sources_variable path)
  find_program(PROTOC_C protoc-c REQUIRED)
  get_filename_component(name ${path} NAME_WE)
  get_filename_component(folder ${path} DIRECTORY)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/messages)
  set(source ${output}/${name}.pb-c.c)
  if(${CMAKE_CURRENT_SOURCE_DIR}/${path} IS_NEWER_THAN ${source})
    file(MAKE_DIRECTORY ${output})
    execute_process(COMMAND ${PROTOC_C} --c_out=${output} ${name}.proto
                    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder}
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  set(${sources_variable} ${${sources_variable}} ${source} PARENT_SCOPE)
endfunction()
