# Adds to the list `sources_variable` a C file that holds the text of `path` as a string.
# For a/b.yaml, that is `const char embedded_b_yaml[]`.
function(embed sources_variable path)
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER "embedded_${name}" symbol)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${digits}")
  file(CONFIGURE OUTPUT ${symbol}.c CONTENT "const char ${symbol}[] = {${bytes}0};\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  set(${sources_variable} ${${sources_variable}} ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c
      PARENT_SCOPE)
endfunction()
