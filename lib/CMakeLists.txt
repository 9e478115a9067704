find_package(Threads REQUIRED)

# Only the header is needed to build: cpu/identify.c loads the library at run time.
opmark_dependency(cpuinfo cpuinfo.h libcpuinfo-dev)

option(OPMARK_ASSERTS "Check OM_ASSERT, as debug and sanitized builds always do" OFF)
if(OPMARK_ASSERTS OR OPMARK_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_definitions(OM_ASSERTS)
  set(asserts OM_ASSERTS)
endif()

# Sources under a kernels/ folder are compiled once per instruction set, and the others once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX /kernels/)
list(FILTER sources EXCLUDE REGEX /kernels/)

add_library(opmark_common OBJECT ${sources})
target_include_directories(opmark_common PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(opmark_common SYSTEM PRIVATE ${cpuinfo_INCLUDE_DIR})
target_compile_definitions(opmark_common PRIVATE OPMARK_VERSION="${PROJECT_VERSION}")
# ThreadSanitizer does not model the pool's one fence, which orders no data.
if(OPMARK_SANITIZE MATCHES thread AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(core/pool.c PROPERTIES COMPILE_OPTIONS -Wno-tsan)
endif()
opmark_per_isa(opmark_kernels kernel_objects ${kernel_sources})

function(opmark_library target kind file_name)
  add_library(${target} ${kind} $<TARGET_OBJECTS:opmark_common> ${kernel_objects})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
  # The pool's threads run the library's code, so dlclose must not unmap it.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  # Where it looks for the libraries that it loads at run time, such as libopmark_cuda.so.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN BUILD_RPATH ${PROJECT_BINARY_DIR})
endfunction()

opmark_library(opmark_static STATIC opmark)
# Tests include the library's private headers, and must see them as it does.
target_compile_definitions(opmark_static INTERFACE ${asserts})
opmark_library(opmark_shared SHARED opmark)
set_target_properties(opmark_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The package's own copy, shared by its extension modules. Its name cannot clash with the system's.
if(OPMARK_PYTHON)
  opmark_library(opmark_bundled SHARED opmark_bundled)
  set_target_properties(opmark_bundled PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/opmark)
endif()
