# One program for all targets, which only clang can build. testbed/fuzzer.py does so.

set(ALLOT_FUZZ_CORE "" CACHE FILEPATH "A liballot-core.a, to spare compiling more than src/base")

# libFuzzer is guided by counters, so it needs its own copy of the code.
set(subjects ${sources})
if(ALLOT_FUZZ_CORE)
  list(FILTER subjects INCLUDE REGEX "/src/base/")
else()
  list(FILTER subjects EXCLUDE REGEX "/src/cli/")
endif()
foreach(name books pace say)
  list(APPEND subjects ${PROJECT_SOURCE_DIR}/src/limiter/${name}.c)
endforeach()
add_library(fuzz-subjects STATIC EXCLUDE_FROM_ALL ${subjects})
set_target_properties(fuzz-subjects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(fuzz-subjects SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/messages)
target_include_directories(fuzz-subjects PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz-subjects PUBLIC PkgConfig::LIBRARIES Threads::Threads)
target_compile_definitions(fuzz-subjects PUBLIC ALLOT_VERSION="fuzz" ARENA_SHARES_CHUNKS=false)
# Clang's check of pointers, unlike GCC's, objects to NULL + 0: the end of any empty array here.
target_compile_options(fuzz-subjects PUBLIC $<IF:$<BOOL:${ALLOT_FUZZ_CORE}>,-O0,-O1> -gline-tables-only
                       -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)

file(GLOB harness CONFIGURE_DEPENDS *.c)
add_executable(allot-fuzz EXCLUDE_FROM_ALL ${harness})
if(ALLOT_FUZZ_CORE)
  target_link_libraries(allot-fuzz PRIVATE $<TARGET_OBJECTS:fuzz-subjects> ${ALLOT_FUZZ_CORE})
endif()
target_link_libraries(allot-fuzz PRIVATE fuzz-subjects)
target_link_options(allot-fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=file_read_text)
