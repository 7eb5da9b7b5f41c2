# Adds the page of src/web/ to the list `sources_variable`, as three embedded strings.
#
# A page that is one file can import nothing. So its modules are joined into one, without their
# imports. That needs their top-level names to differ, and main.js, which runs them, to be last.
function(embed_web_page sources_variable)
  file(GLOB modules CONFIGURE_DEPENDS src/web/*.js)
  list(FILTER modules EXCLUDE REGEX "/(main|types)\\.js$")
  set(script "")
  foreach(module ${modules} ${CMAKE_CURRENT_SOURCE_DIR}/src/web/main.js)
    file(READ ${module} text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(APPEND script "${text}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${module})
  endforeach()
  file(CONFIGURE OUTPUT page.js CONTENT "@script@" @ONLY)

  set(sources ${${sources_variable}})
  foreach(file src/web/page.html src/web/page.css ${CMAKE_CURRENT_BINARY_DIR}/page.js)
    embed(sources ${file})
  endforeach()
  set(${sources_variable} ${sources} PARENT_SCOPE)
endfunction()
