cmake_minimum_required(VERSION 3.20)
project(allot VERSION 0.1.0 LANGUAGES C)

option(ALLOT_TESTS "Build the C tests" OFF)
option(ALLOT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ALLOT_WERROR "Make warnings errors" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -fno-semantic-interposition)
if(ALLOT_WERROR)
  add_compile_options(-Werror)
endif()
if(ALLOT_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-fstack-protector-strong
                      "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
  add_link_options(-pie LINKER:-z,relro,-z,now)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  jansson>=2.14 libcurl>=7.77 libevent libevent_openssl libnghttp2 libprotobuf-c
                  openssl>=3 yaml-0.1)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli/main|limiter/[^/]*)\\.c$")
include(cmake/embed.cmake)
embed(sources src/dialect/vendors.yaml)
include(cmake/web.cmake)
embed_web_page(sources)
file(GLOB operands CONFIGURE_DEPENDS src/operator/operands/*.yaml)
foreach(file IN LISTS operands)
  embed(sources ${file})
endforeach()
include(cmake/protobuf.cmake)
compile_messages(sources src/node/kubelet.proto)
add_library(allot-core STATIC ${sources})
target_include_directories(allot-core SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/messages)
target_include_directories(allot-core PUBLIC src)
target_link_libraries(allot-core PUBLIC PkgConfig::LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
target_compile_definitions(allot-core PUBLIC ALLOT_VERSION="${PROJECT_VERSION}")

add_executable(allot src/cli/main.c)
target_link_libraries(allot PRIVATE allot-core)
if(ALLOT_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # The tests start it thousands of times, and this spares a quarter of each start.
  target_link_options(allot PRIVATE -no-pie -static-libasan -static-libubsan)
endif()

add_executable(reclaim-plan bench/reclaim_plan.c)
target_link_libraries(reclaim-plan PRIVATE allot-core)
add_executable(core-scale bench/core_scale.c)
target_link_libraries(core-scale PRIVATE allot-core)
add_executable(load-dump bench/load_dump.c)
target_link_libraries(load-dump PRIVATE allot-core)

include(cmake/guests.cmake)
add_subdirectory(src/limiter)

if(ALLOT_TESTS)
  add_subdirectory(tests/driver)
  add_subdirectory(tests/simulation)
  add_subdirectory(tests/stand_ins)
  add_subdirectory(tests/unit)
endif()
